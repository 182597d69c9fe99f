#include "archive/report_json.hpp"
#include "common.hpp"
#include "incompat/render/figure.hpp"
#include "inputs/geometry.hpp"
#include "probe/options.hpp"
#include "probe/region.hpp"
#include "registry/by_name.hpp"
#include "render/cost.hpp"
#include "render/sentences.hpp"
#include "render/terminal.hpp"
#include "run/calls.hpp"
#include "support/options.hpp"
#include "support/text.hpp"

namespace incompat::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace): nanobind's argument names

void bind_probe_options(nb::module_& module) {
  nb::class_<ProbeOptions>(module, "ProbeOptions")
      .def("__init__", [](ProbeOptions* self) { new (self) ProbeOptions{.spelling = spelling()}; })
      .def_rw("returns", &ProbeOptions::returns)
      .def_rw("background", &ProbeOptions::background)
      .def_rw("features", &ProbeOptions::features)
      .def_rw("labels", &ProbeOptions::labels)
      .def_rw("baseline", &ProbeOptions::baseline)
      .def_rw("baseline_values", &ProbeOptions::baseline_values)
      .def_rw("target", &ProbeOptions::target, nb::arg().none())
      .def_rw("output", &ProbeOptions::output)
      .def_rw("box", &ProbeOptions::box)
      .def_rw("encoding", &ProbeOptions::encoding)
      .def_rw("seed", &ProbeOptions::seed)
      .def_rw("batch", &ProbeOptions::batch, nb::arg().none());
}

std::vector<std::string> warnings_of(const Report& report) {
  std::vector<std::string> texts;
  for (const Notice& notice : report.notices()) {
    if (notice.severity == Severity::kWarning) texts.push_back(notice.text);
  }
  for (const WarningSummary& warning : report.summary().warnings) {
    texts.push_back(report.size() == 1 ? warning.text : detail::text_of(warning));
  }
  // The tool says this by its exit status.
  if (!report.failed().empty()) {
    const Failure& first = report.failed().front();
    texts.push_back(fmt::format("The report leaves out {} that failed. The first is {}: {}", report.failures(),
                                first.name, first.error));
  }
  return texts;
}

Vector values_at(Probe& probe, const Rows& kept) {
  if (!(kept.array() == 0 || kept.array() == 1).all()) return probe.values(kept, probe.features());
  BitRows bits(kept.rows(), kept.cols());
  for (Index row = 0; row < kept.rows(); ++row) {
    for (Index column = 0; column < kept.cols(); ++column) {
      if (kept(row, column) == 1) bits.set(row, column);
    }
  }
  return probe.values(bits, probe.features());
}

/// Divides each feature's value among its entries, and sums over the channels. Their axis comes first, with size 1.
Array without_channels(const Probe& probe, const Vector& values) {
  const Features& features = probe.features();
  const Vector shared = features.to_entries(values.cwiseQuotient(features.sizes()));
  const detail::Geometry geometry(probe.input());
  Shape shape = probe.input().shape;
  if (shape.size() == 1) return Array::of(shared);
  if (geometry.is_plain()) {
    const Vector summed = shared.reshaped(shared.size() / shape[0], shape[0]).rowwise().sum();
    shape[0] = 1;
    return {shape, summed};
  }
  if (geometry.channels_last) shape = detail::turned(shape, true);
  const Layout layout = probe.input().layout;
  if (layout == Layout::kHw || layout == Layout::kDhw) shape.insert(shape.begin(), 1);
  shape[0] = 1;
  return {shape, geometry.planes(shared).colwise().sum()};
}

void bind_probe(nb::module_& module) {
  nb::class_<Attribution>(module, "Attribution")
      .def_ro("values", &Attribution::values, nb::rv_policy::copy)
      .def_ro("raw", &Attribution::raw, nb::rv_policy::copy)
      .def_ro("settings", &Attribution::settings)
      .def_ro("diagnostics", &Attribution::diagnostics)
      .def_ro("interactions", &Attribution::interactions, nb::rv_policy::copy);
  nb::class_<Score>(module, "Score")
      .def_ro("value", &Score::value)
      .def_ro("reason", &Score::reason)
      .def_ro("higher_is_better", &Score::higher_is_better)
      .def_ro("settings", &Score::settings)
      .def_ro("fractions", &Score::fractions, nb::rv_policy::copy)
      .def_ro("curve", &Score::curve, nb::rv_policy::copy)
      .def_ro("ceiling", &Score::ceiling);
  nb::class_<Probe>(module, "Probe")
      .def(nb::init<std::shared_ptr<Game>, const ProbeOptions&>(), WithoutGil())
      .def("feature_names", [](const Probe& self) { return self.game().feature_names(); })
      .def("without_channels", without_channels)
      .def(nb::init<Model&, Input, const ProbeOptions&>(), nb::keep_alive<1, 2>(), WithoutGil())
      .def("input", [](const Probe& self) { return Array{self.input().shape, self.input().values}; })
      .def("baseline", [](const Probe& self) { return Array{self.input().shape, baseline_of(self)}; })
      .def("region", detail::region_of, nb::rv_policy::copy)
      .def("feature_sizes", [](const Probe& self) { return self.features().sizes(); })
      .def("features", [](const Probe& self) { return self.features().count(); })
      .def("feature_shape", [](const Probe& self) { return self.features().shape(); })
      .def("target", [](const Probe& self) { return self.target().index; })
      .def("title",
           [](const Probe& self, const std::string& method) { return detail::title_of(method, self.target()); })
      .def("stream", [](const Probe& self, const std::string& name) { return self.stream(name); })
      .def("notices", [](const Probe& self) { return self.notices(); })
      .def("forward_passes", &Probe::forward_passes)
      .def(
          "rounding", [](const Probe& self) { return self.rounding(); }, WithoutGil())
      .def("values", values_at, WithoutGil())
      .def("pool", pool)
      .def(
          "explain",
          [](Probe& self, const Registry& registry, const std::string& method) {
            return explain(self, registry.method(method));
          },
          WithoutGil())
      .def(
          "measure",
          [](Probe& self, const Registry& registry, const std::string& metric, Index samples) {
            return measure(self, registry.metric(metric), samples).form;
          },
          WithoutGil())
      .def("score", detail::score_named, WithoutGil())
      .def("figure", figure);
}

void bind_report_options(nb::module_& module) {
  nb::class_<AnalysisOptions>(module, "AnalysisOptions")
      .def(nb::init<>())
      .def_rw("negligible", &AnalysisOptions::negligible)
      .def_rw("weights", &AnalysisOptions::weights)
      .def_rw("save_modes", &AnalysisOptions::save_modes)
      .def_rw("total", &AnalysisOptions::total, nb::arg().none())
      .def_rw("command", &AnalysisOptions::command)
      .def_rw("files_read", &AnalysisOptions::files_read)
      .def(
          "add_attribution",
          [](AnalysisOptions& self, std::string name, std::optional<Array> map, std::filesystem::path file,
             std::string how, std::string encoding) {
            self.attributions.push_back(
                {std::move(name), std::move(map), std::move(file), std::move(how), {}, std::move(encoding)});
          },
          "name"_a, "map"_a.none(), "file"_a, "pool"_a, "encoding"_a)
      .def("add_maps",
           [](AnalysisOptions& self, std::string name, std::function<Array(Index)> of_input, std::string how) {
             self.attributions.push_back(
                 {.name = std::move(name), .pool = std::move(how), .of_input = from_python(std::move(of_input))});
           });
  nb::class_<ReportOptions>(module, "ReportOptions")
      .def("__init__",
           [](ReportOptions* self) { new (self) ReportOptions{.write_pages = true, .spelling = spelling()}; })
      .def_rw("probe", &ReportOptions::probe)
      .def_rw("analysis", &ReportOptions::analysis)
      .def_rw("registry", &ReportOptions::registry)
      .def_rw("metrics", &ReportOptions::metrics)
      .def_rw("methods", &ReportOptions::methods)
      .def_rw("scores", &ReportOptions::scores)
      .def_rw("targets", &ReportOptions::targets)
      .def_rw("samples", &ReportOptions::samples)
      .def_rw("tolerance", &ReportOptions::tolerance, nb::arg().none())
      .def_rw("max_samples", &ReportOptions::max_samples)
      .def_rw("sweep", &ReportOptions::sweep)
      .def_rw("complete", &ReportOptions::complete)
      .def_rw("other_baseline", &ReportOptions::other_baseline)
      .def_rw("mixture_sensitivity", &ReportOptions::mixture_sensitivity)
      .def_rw("save_forms", &ReportOptions::save_forms)
      .def_rw("causes", &ReportOptions::causes, nb::arg().none())
      .def_rw("workers", &ReportOptions::workers, nb::arg().none())
      .def_rw("merges", &ReportOptions::merges)
      .def_rw("loose_files", &ReportOptions::loose_files)
      .def_rw("code_hashes", &ReportOptions::code_hashes)
      .def_rw("folder", &ReportOptions::folder)
      .def_rw("overwrite", &ReportOptions::overwrite)
      .def_rw("recorded", &ReportOptions::recorded)
      .def_rw("notices", &ReportOptions::notices)
      .def("set_search", [](ReportOptions& self, Index passes, bool exact) { self.search = Search{passes, exact}; })
      .def("set_shard", [](ReportOptions& self, Index index, Index count) { self.shard = {index, count}; })
      .def("set_progress", [](ReportOptions& self,
                              std::function<void(std::string, double, std::optional<double>, std::string)> show) {
        self.on_progress = [show = std::move(show), has_told_cost = false](const Progress& now) mutable {
          const bool tells_cost = now.passes > 0 && !std::exchange(has_told_cost, true);
          show(detail::printable(now.stage), now.fraction, now.seconds_left, tells_cost ? detail::cost_text(now) : "");
        };
      });
}

void bind_print(nb::module_& module) {
  using detail::MeanCurves;
  nb::class_<MeanCurves::Line>(module, "MeanCurve")
      .def_ro("method", &MeanCurves::Line::method)
      .def_ro("outputs", &MeanCurves::Line::outputs, nb::rv_policy::copy)
      .def_ro("count", &MeanCurves::Line::count);
  nb::class_<MeanCurves>(module, "MeanCurves")
      .def_ro("score", &MeanCurves::score)
      .def_ro("across", &MeanCurves::across)
      .def_ro("down", &MeanCurves::down)
      .def_ro("fractions", &MeanCurves::fractions, nb::rv_policy::copy)
      .def_ro("lines", &MeanCurves::lines)
      .def_ro("floor", &MeanCurves::floor)
      .def_ro("best", &MeanCurves::best)
      .def_ro("is_found", &MeanCurves::is_found);
  module.def("mean_curves", [](const Report& report) { return detail::curves_of(report.state()); });
  module.def("curves_figure", [](const Report& report) {
    return detail::curves_figure(report.summary(), report.state().names, detail::curves_of(report.state()));
  });
  module.def("series_colours", detail::series_colours);
  module.def("require_possible_names", detail::require_possible_names);
}

Report analyze_pairs(const std::vector<std::pair<std::string, SampledForm>>& pairs, const AnalysisOptions& options) {
  std::vector<NamedForm> forms;
  forms.reserve(pairs.size());
  for (const auto& [name, form] : pairs) forms.push_back({name, form});
  return analyze(forms, options);
}

}  // namespace

void bind_studies(nb::module_& module) {
  bind_probe_options(module);
  bind_probe(module);
  bind_report_options(module);
  nb::class_<Report>(module, "Report")
      .def("json", &Report::json)
      .def("array", &Report::array)
      .def("view", [](const Report& self, std::size_t input) { return self.state().inputs.at(input).view(); })
      .def("warnings", warnings_of)
      .def("named", detail::named_report)
      .def("names", [](const Report& self) { return self.state().names; })
      .def("method_names", [](const Report& self) { return self.summary().method_names; })
      .def("__getstate__",
           [](const Report& self) {
             const std::string bytes = detail::pack(self.state());
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__",
           [](Report* self, const nb::bytes& bytes) {
             new (self) Report(std::make_shared<detail::ReportState>(detail::unpack({bytes.c_str(), bytes.size()})));
           })
      .def("text", summary_text)
      .def("page", page)
      .def("write", write_report, WithoutGil());
  bind_print(module);
  module.def("report", nb::overload_cast<Model&, const std::vector<InputSource>&, const ReportOptions&>(report),
             WithoutGil());
  module.def("analyze", analyze_pairs, WithoutGil());
  module.def(
      "merge",
      [](const std::vector<std::filesystem::path>& folders, bool partial) { return merge(folders, {partial}); },
      WithoutGil());
  module.def("analyze_files", detail::analyze_files, WithoutGil());
  module.attr("USUAL_SEARCH") = Search().passes;
  module.def("is_score", [](const std::string& text) { return Registry().is_score(text); });
  module.def("names_in", [](const std::string& list) { return detail::names_in({list}); });
}

}  // namespace incompat::python
