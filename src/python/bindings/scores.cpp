// What the table of scores needs: values from elsewhere, regions, streams of inputs, and the files for a paper.
#include "archive/report_json.hpp"
#include "common.hpp"
#include "incompat/run/report.hpp"
#include "inputs/boxes.hpp"
#include "inputs/name_column.hpp"
#include "inputs/regions.hpp"
#include "render/paper.hpp"

namespace incompat::python {
namespace {

class PythonStream final : public ExampleStream {
 public:
  using Loaded = std::pair<Input, std::optional<Index>>;

  PythonStream(std::function<std::optional<std::string>()> next, std::function<Loaded()> load,
               std::optional<Index> size)
      : next_(from_python(std::move(next))), load_(from_python(std::move(load))), size_(size) {}

  std::optional<std::string> next() override { return next_(); }
  std::optional<Index> size() const override { return size_; }

  Example load() override {
    auto [input, target] = load_();
    return {std::move(input), target};
  }

 private:
  std::function<std::optional<std::string>()> next_;
  std::function<Loaded()> load_;
  std::optional<Index> size_;
};

void bind_regions(nb::module_& module) {
  nb::class_<Region>(module, "Region").def("__init__", [](Region* self, Array values) {
    new (self) Region{std::move(values)};
  });
  module.def("region_in_file",
             [](const std::filesystem::path& file, const InputSource& input, const std::string& encoding) {
               const std::vector<InputSource> one{input};
               const GivenRegions given{.file = file, .encoding = encoding};
               return detail::RegionSource(given, &one).at(0, input.name);
             });
  module.def("parse_boxes", [](const std::string& text, const std::vector<InputSource>& inputs) {
    detail::BoxTable table = detail::parse_boxes(text, "", inputs);
    return std::pair(std::move(table.names), std::move(table.regions));
  });
  module.def(
      "set_region", [](ProbeOptions& options, std::optional<Region> region) { options.region = std::move(region); },
      nb::arg(), nb::arg().none());
  module.def("set_regions", [](ReportOptions& options, const std::filesystem::path& file, const std::string& encoding) {
    options.regions = GivenRegions{.file = file, .encoding = encoding};
  });
  module.def("set_regions", [](ReportOptions& options, std::function<std::optional<Region>(Index)> of_input) {
    options.regions = GivenRegions{.of_input = from_python(std::move(of_input))};
  });
}

void bind_join(nb::module_& module) {
  using Sources = std::vector<InputSource>;
  nb::class_<detail::NamedThings>(module, "NamedThings")
      .def(nb::init<std::vector<std::string>>())
      .def("matched", [](const detail::NamedThings& self, const Sources& inputs) { return self.fit(inputs).matched; })
      .def("one_for",
           [](const detail::NamedThings& self, const Sources& inputs) { return self.one_for(inputs, "row"); })
      .def("at_most_one_for", &detail::NamedThings::at_most_one_for)
      .def("regions_for", &detail::NamedThings::regions_for);
  module.def("named_source", [](std::string name) { return InputSource{std::move(name), {}}; });
  module.def("is_file", [](const InputSource& input) { return !input.file.empty(); });
  module.def("heads_names",
             [](std::string heading) { return detail::TextColumn{std::move(heading), {}}.is_headed_as_names(); });
  module.def("positions_by_name", detail::positions_by_name);
  module.def("are_numbered", detail::are_numbered);
  module.def("rows_by_index", detail::rows_by_index);
  module.def("doubt_about_order", detail::doubt_about_order);
  module.def("require_clear_order", [](const ReportOptions& options, const Sources& inputs) {
    detail::require_clear_order(options.analysis.attributions, options.regions, inputs);
  });
}

}  // namespace

void bind_scores(nb::module_& module) {
  bind_regions(module);
  bind_join(module);
  module.def("add_given_score",
             [](ReportOptions& options, std::string name, bool higher_is_better, std::map<std::string, Vector> values) {
               options.given_scores.push_back({std::move(name), higher_is_better, std::move(values)});
             });
  module.def(
      "report_on_stream",
      [](Model& model, std::function<std::optional<std::string>()> next, std::function<PythonStream::Loaded()> load,
         std::optional<Index> size, const ReportOptions& options) {
        PythonStream examples(std::move(next), std::move(load), size);
        return report(model, examples, options);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), WithoutGil());
  module.def("latex", latex);
  module.def("paper_table", [](const Report& report) { return detail::text_of(detail::paper_json(report.summary())); });
  module.def("summary_json",
             [](const Report& report) { return detail::text_of(detail::summary_json(report.summary())); });
  module.def("shares_figure",
             [](const Report& report) { return detail::shares_figure(report.summary(), report.state().names); });
  module.def("frontier_figure", [](const Report& report, const std::vector<std::string>& pair) {
    return detail::frontier_figure(report.summary(), report.state().names, pair);
  });
}

}  // namespace incompat::python
