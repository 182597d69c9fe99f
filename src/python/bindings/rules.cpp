// The decisions that the package must make as the tool does.
#include "model/rules.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "common.hpp"
#include "inputs/classes.hpp"
#include "inputs/columns.hpp"
#include "model/files.hpp"
#include "model/layers.hpp"
#include "model/metadata.hpp"
#include "model/outputs.hpp"

namespace incompat::python {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the package is part of the project

void bind_outputs(nb::module_& module) {
  nb::class_<Notice>(module, "Notice")
      .def("__init__",
           [](Notice* self, std::string text, bool is_warning) {
             new (self) Notice{is_warning ? Severity::kWarning : Severity::kNote, std::move(text)};
           })
      .def_ro("text", &Notice::text)
      .def("is_warning", [](const Notice& self) { return self.severity == Severity::kWarning; });
  module.def("choose_result", [](const std::vector<std::pair<std::string, bool>>& given, const std::string& wanted) {
    std::vector<NamedResult> results;
    results.reserve(given.size());
    for (const auto& [name, real] : given) results.push_back({name, real});
    const ChosenResult chosen = choose_result(results, wanted, spelling());
    return std::pair(chosen.position, chosen.notice);
  });
  module.def("kind_made_by", kind_made_by);
  module.def("class_named", class_named);
  module.def("classes_in", [](const std::vector<std::string>& labels, const std::vector<std::string>& targets) {
    const ClassReader reader(labels, targets);
    std::vector<Index> positions;
    positions.reserve(targets.size());
    for (const std::string& target : targets) positions.push_back(reader.position_of(target));
    return positions;
  });
}

void bind_layers(nb::module_& module) {
  nb::class_<ChosenLayer>(module, "ChosenLayer").def_ro("position", &ChosenLayer::position);
  module.def("choose_layer", [](const std::vector<std::tuple<std::string, std::string, Shape>>& given,
                                const std::string& layer, const Shape& input) {
    std::vector<PassResult> results;
    results.reserve(given.size());
    for (const auto& [operation, path, shape] : given) results.push_back({operation, path, shape});
    return choose_layer(results, layer, input);
  });
}

bool is_intel_processor() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

void bind_runtimes(nb::module_& module) {
  nb::enum_<ModelFormat>(module, "ModelFormat")
      .value("torchscript", ModelFormat::kTorchScript)
      .value("exported_program", ModelFormat::kExportedProgram)
      .value("onnx", ModelFormat::kOnnx);
  module.def("format_of_file", format_of_file);
  module.def("is_out_of_memory", is_out_of_memory);
  module.def("is_intel_processor", is_intel_processor);
  module.attr("TRACED_IN_TRAINING") = kTracedInTraining;
  nb::class_<RuntimeOptions>(module, "RuntimeOptions")
      .def(nb::init<>())
      .def_rw("device", &RuntimeOptions::device)
      .def_rw("precision", &RuntimeOptions::precision)
      .def_rw("detector", &RuntimeOptions::detector)
      .def_rw("result", &RuntimeOptions::result)
      .def_ro("threads", &RuntimeOptions::threads);
  module.def("gpu_named", [](std::string_view device) { return device_named(device).gpu; });
  module.def("gpu_for", gpu_for);
  module.def("gpus_of_driver", gpus_of_driver);
}

}  // namespace

void bind_rules(nb::module_& module) {
  bind_outputs(module);
  bind_layers(module);
  bind_runtimes(module);
  module.def("onnx_metadata_keys", [] { return kOnnxMetadataKeys; });
  module.def("require_precision", require_precision, nb::arg("precision"), nb::arg("on_cpu"));
  module.def("require_whole_numbers", require_whole_numbers);
  module.def("means_of_columns", means_of_columns);
  module.def("spreads_if_unlike", spreads_if_unlike);
}

}  // namespace incompat::python
