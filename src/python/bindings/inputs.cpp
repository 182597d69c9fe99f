#include "common.hpp"
#include "incompat/probe/features.hpp"
#include "inputs/geometry.hpp"
#include "inputs/pixels.hpp"
#include "model/metadata.hpp"

namespace incompat::python {
namespace {

using detail::Image;

/// The image after the preprocessing that a description holds.
Array preprocessed(const Image& image, const std::string& description, int channels) {
  ModelInfo info;
  detail::read_metadata(description, info);
  return detail::preprocess(image, info.preprocessing.value_or(Preprocessing{}), channels);
}

/// The input that a user's own transform made of an image. The model's steps say how regions and pictures follow it.
Input input_as_processed(Array values, std::string name, const std::string& layout, Model& model, Shape source_size) {
  return {.name = std::move(name),
          .shape = values.shape,
          .values = std::move(values.values),
          .layout = detail::layout_named(layout),
          .preprocessing = model.info().preprocessing,
          .source_size = std::move(source_size)};
}

void bind_images(nb::module_& module) {
  using Samples = nb::ndarray<const std::uint16_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
  nb::class_<Image>(module, "Image")
      .def("__init__",
           [](Image* self, const Samples& samples, int white) {
             new (self) Image(detail::at_own_depth({.height = static_cast<Index>(samples.shape(0)),
                                                    .width = static_cast<Index>(samples.shape(1)),
                                                    .channels = static_cast<int>(samples.shape(2)),
                                                    .white = white,
                                                    .samples = {samples.data(), samples.data() + samples.size()}}));
           })
      .def_ro("height", &Image::height)
      .def_ro("width", &Image::width)
      .def_ro("channels", &Image::channels)
      .def_ro("white", &Image::white)
      .def("samples", [](const Image& self) { return nb::bytes(self.samples.data(), 2 * self.samples.size()); });
  nb::class_<detail::PixelAxes>(module, "PixelAxes")
      .def_ro("stack", &detail::PixelAxes::stack)
      .def("image_of", &detail::PixelAxes::image_of);
  module.def("pixel_axes", [](const Shape& shape, Model& model, const InputOptions& options) {
    return detail::pixel_axes(shape, model.info(), options);
  });
  module.def("require_no_raw_pixels", detail::require_no_raw_pixels);
  module.def("is_image_file", detail::is_image_file);
  module.def("input_from_image", detail::input_from_image);
  module.def("input_as_processed", input_as_processed);
  module.def("preprocessed", preprocessed);
  module.def("find_inputs_with", [](detail::FromImage from_image, const std::vector<std::filesystem::path>& paths,
                                    Model& model, const InputOptions& options) {
    return detail::find_inputs_with(from_python(std::move(from_image)), paths, model, options);
  });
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
      .def_rw("one_at_a_time", &InputOptions::one_at_a_time)
      .def("ask_for_preprocessing",
           [](InputOptions& self, Model& model) { self.preprocessing = model.info().preprocessing; });
  nb::class_<detail::Arrangement>(module, "Arrangement")
      .def_ro("stack", &detail::Arrangement::stack)
      .def_ro("shape", &detail::Arrangement::shape)
      .def("input_of", &detail::Arrangement::input_of);
  module.def("find_inputs", find_inputs);
  module.def("arrange", detail::arrange);
  bind_images(module);
}

}  // namespace incompat::python
