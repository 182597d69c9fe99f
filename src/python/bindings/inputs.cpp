#include "common.hpp"
#include "incompat/probe/features.hpp"
#include "inputs/geometry.hpp"
#include "model/metadata.hpp"

namespace incompat::python {
namespace {

/// The image in a PNG file's bytes, after the preprocessing that a description holds.
Array preprocessed(const nb::bytes& png, const std::string& description) {
  ModelInfo info;
  detail::read_metadata(description, info);
  return detail::preprocess(detail::decode_png({png.c_str(), png.size()}), info.preprocessing.value_or(Preprocessing{}),
                            3);
}

void bind_input(nb::module_& module) {
  nb::class_<Input>(module, "Input")
      .def("__init__",
           [](Input* self, Array values, std::string name, const std::string& layout) {
             new (self) Input{.name = std::move(name),
                              .shape = values.shape,
                              .values = std::move(values.values),
                              .layout = layout == "tokens" ? Layout::kTokens : detail::layout_named(layout)};
           })
      .def_rw("name", &Input::name)
      .def_rw("entry_names", &Input::entry_names)
      .def_rw("column_means", &Input::column_means)
      .def_rw("column_spreads", &Input::column_spreads)
      .def_rw("discrete", &Input::discrete)
      .def_rw("shown", &Input::shown)
      .def_rw("warnings", &Input::warnings)
      .def("is_image", [](const Input& self) { return detail::Geometry(self).is_image; })
      .def("owners", [](const Input& self, const std::string& features) { return Features(self, features).owner(); })
      .def("values", [](const Input& self) { return Array{self.shape, self.values}; });
  nb::class_<InputSource>(module, "Source")
      .def("__init__",
           [](InputSource* self, std::string name, std::function<Input()> load) {
             new (self) InputSource{std::move(name), from_python(std::move(load))};
           })
      .def_ro("name", &InputSource::name)
      .def("load", [](const InputSource& self) { return self.load(); }, WithoutGil());
}

}  // namespace

void bind_inputs(nb::module_& module) {
  bind_input(module);
  nb::class_<InputOptions>(module, "InputOptions")
      .def("__init__",
           [](InputOptions* self, const std::string& layout) {
             new (self) InputOptions{.layout = detail::layout_named(layout), .spelling = spelling()};
           })
      .def_rw("stack", &InputOptions::stack, nb::arg().none())
      .def_rw("header", &InputOptions::header, nb::arg().none())
      .def_rw("label_columns", &InputOptions::label_columns)
      .def_rw("decimal", &InputOptions::decimal)
      .def_rw("encoding", &InputOptions::encoding)
      .def_rw("one_at_a_time", &InputOptions::one_at_a_time);
  nb::class_<detail::Arrangement>(module, "Arrangement")
      .def_ro("stack", &detail::Arrangement::stack)
      .def_ro("shape", &detail::Arrangement::shape)
      .def("input_of", &detail::Arrangement::input_of);
  module.def("find_inputs", find_inputs);
  module.def("arrange", detail::arrange);
  module.def("input_from_png",
             [](const nb::bytes& png, const std::string& name, Model& model, const InputOptions& options) {
               return detail::input_from_image(detail::decode_png({png.c_str(), png.size()}), name, model, options);
             });
  module.def("preprocessed", preprocessed);
}

}  // namespace incompat::python
