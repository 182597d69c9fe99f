// Python functions of a probe as metrics and methods, with options from their keyword parameters.
#include <nanobind/stl/tuple.h>

#include "common.hpp"
#include "incompat/study/options.hpp"
#include "methods/pooling.hpp"
#include "support/options.hpp"
#include "support/require.hpp"

namespace incompat::python {
namespace {

/// A name, "count", "number", "flag" or "text", and the default as text.
using Parameter = std::tuple<std::string, std::string, std::string>;

Option option_of(const Parameter& parameter) {
  const auto& [name, type, text] = parameter;
  if (type == "flag") return word_option(name, {text, text == "True" ? "False" : "True"}, "");
  if (type == "text") return text_option(name, text, "");
  const OptionValue fallback = detail::parse_value(text, Option::Type::kNumber);
  if (type == "count") return detail::unquoted(count_option(name, fallback, ""));
  return number_option(name, fallback, "", -std::numeric_limits<double>::max(), std::numeric_limits<double>::max());
}

About about_of(const std::string& name, const std::vector<Parameter>& parameters) {
  About about{name};
  std::ranges::transform(parameters, std::back_inserter(about.options), option_of);
  return about;
}

void add_metric(ReportOptions& options, const std::string& name, const std::vector<Parameter>& parameters,
                std::function<SampledForm(Probe&, Settings)> function) {
  options.registry.add(Metric{.about = about_of(name, parameters),
                              .run = [call = from_python(std::move(function))](Probe& probe, Options& given) {
                                return call(probe, given.settings());
                              }});
}

void add_method(ProbeOptions& options, const std::string& name, const std::vector<Parameter>& parameters,
                std::function<Array(Probe&, Settings)> function) {
  const auto run = [name, call = from_python(std::move(function))](Probe& probe, Options& given) {
    Array map = call(probe, given.settings());
    Vector values = detail::concerning(name, [&] { return detail::pooled(probe, map); });
    return Attribution{std::move(values), std::move(map)};
  };
  options.methods.push_back(std::make_shared<const Method>(Method{.about = about_of(name, parameters), .run = run}));
}

}  // namespace

void bind_entries(nb::module_& module) {
  module.def("add_metric", add_metric);
  module.def("add_method", add_method);
}

}  // namespace incompat::python
