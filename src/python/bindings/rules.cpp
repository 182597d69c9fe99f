#include "model/rules.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "common.hpp"
#include "model/metadata.hpp"

namespace incompat::python {

void bind_rules(nb::module_& module) {
  module.def("is_onnx_file", detail::is_onnx_file);
  module.def("onnx_metadata_keys", [] { return detail::kOnnxMetadataKeys; });
  module.def("output_to_explain", [](const std::vector<std::pair<std::string, bool>>& given) {
    std::vector<detail::NamedOutput> outputs;
    outputs.reserve(given.size());
    for (const auto& [name, real] : given) outputs.push_back({name, real});
    return detail::output_to_explain(outputs);
  });
  module.def("gpu_named", [](std::string_view device) { return detail::device_named(device).gpu; });
  module.def("require_precision", detail::require_precision, nb::arg("precision"), nb::arg("on_cpu"));
  module.def("choose_layer",
             [](const std::vector<std::tuple<std::string, std::string, Shape>>& given, const std::string& layer) {
               std::vector<detail::PassResult> results;
               results.reserve(given.size());
               for (const auto& [operation, path, shape] : given) results.push_back({operation, path, shape});
               const detail::ChosenLayer chosen = detail::choose_layer(results, layer);
               return std::pair(chosen.position, chosen.name);
             });
}

}  // namespace incompat::python
