#include "common.hpp"
#include "incompat/probe/probe.hpp"
#include "inputs/geometry.hpp"
#include "model/metadata.hpp"
#include "support/require.hpp"

namespace incompat::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace): nanobind's argument names

Array batch_of(const Shape& shape, const Rows& inputs) {
  Array batch{{inputs.rows()}, inputs.reshaped<Eigen::RowMajor>()};
  batch.shape.insert(batch.shape.end(), shape.begin(), shape.end());
  return batch;
}

Outputs outputs_of(const Array& batch) {
  detail::require(!batch.shape.empty() && batch.shape[0] > 0, "the model must return one row for each input.");
  return {batch.values.reshaped<Eigen::RowMajor>(batch.shape[0], batch.values.size() / batch.shape[0]),
          Shape(batch.shape.begin() + 1, batch.shape.end())};
}

/// Calls an adapter from _models.py.
class PythonModel final : public Model {
 public:
  PythonModel(nb::object adapter, const std::string& description) : adapter_(std::move(adapter)) {
    ModelInfo& info = mutable_info();
    detail::read_metadata(description, info);
    info.name = nb::cast<std::string>(adapter_.attr("name"));
    info.device = nb::cast<std::string>(adapter_.attr("device"));
    info.precision = nb::cast<std::string>(adapter_.attr("precision"));
    info.has_gradients = info.has_layers = nb::hasattr(adapter_, "gradient");
  }

  void set_fingerprint(std::string fingerprint) { mutable_info().fingerprint = std::move(fingerprint); }

  Outputs forward(const Shape& shape, const Rows& inputs) override {
    return in_python([&] {
      Outputs outputs = outputs_of(nb::cast<Array>(adapter_.attr("forward")(batch_of(shape, inputs))));
      // Only a result shows its type. It is written once, since other threads may be reading the description.
      if (!info().rounding && !adapter_.attr("rounding").is_none()) {
        mutable_info().rounding = nb::cast<double>(adapter_.attr("rounding"));
      }
      return outputs;
    });
  }

  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    return in_python([&] {
      return outputs_of(nb::cast<Array>(adapter_.attr("gradient")(batch_of(shape, inputs), weights))).values;
    });
  }

  LayerGradient layer_gradient(const Shape& shape, const Rows& input, const OutputWeights& weights,
                               const std::string& layer) override {
    return in_python([&] {
      const nb::object found = adapter_.attr("layer_gradient")(batch_of(shape, input), weights, layer);
      const auto values = nb::cast<Array>(found[1]);
      return LayerGradient{nb::cast<std::string>(found[0]), values.shape.at(1), values.shape.at(2),
                           outputs_of(values).values, outputs_of(nb::cast<Array>(found[2])).values};
    });
  }

  void forward_masked(const Scene& scene, const BitRows& kept, const OutputSink& sink) override {
    if (!info().has_gradients) return Model::forward_masked(scene, kept, sink);
    const auto width = static_cast<std::size_t>(8 * kept.words_per_row());
    run_masks<std::uint8_t>(scene, kept.words(0).data(), kept.rows(), width, sink);
  }

  void forward_blended(const Scene& scene, const Rows& kept, const OutputSink& sink) override {
    if (!info().has_gradients) return Model::forward_blended(scene, kept, sink);
    run_masks<double>(scene, kept.data(), kept.rows(), kept.cols(), sink);
  }

 private:
  /// The arrays are copied, since a traceback may keep them after the call.
  template <class T>
  void run_masks(const Scene& scene, const void* masks, std::size_t rows, std::size_t width, const OutputSink& sink) {
    in_python([&] {
      const std::function<void(const Array&)> take = [&](const Array& batch) { sink(outputs_of(batch)); };
      adapter_.attr("run_masks")(Array{*scene.shape, *scene.input}, Array{*scene.shape, *scene.baseline},
                                 nb::ndarray<nb::numpy, const std::int32_t>(scene.owner->data(), {scene.owner->size()})
                                     .cast(nb::rv_policy::copy),
                                 nb::ndarray<nb::numpy, const T>(masks, {rows, width}).cast(nb::rv_policy::copy),
                                 scene.batch, take);
    });
  }

  nb::object adapter_;
};

void bind_inputs(nb::module_& module) {
  nb::class_<Input>(module, "Input")
      .def_rw("name", &Input::name)
      .def_rw("entry_names", &Input::entry_names)
      .def_rw("column_means", &Input::column_means)
      .def("values", [](const Input& self) { return Array{self.shape, self.values}; });
  nb::class_<InputSource>(module, "Source")
      .def("__init__",
           [](InputSource* self, std::string name, std::function<Input()> load) {
             new (self) InputSource{std::move(name), from_python(std::move(load))};
           })
      .def_ro("name", &InputSource::name)
      .def("load", [](const InputSource& self) { return self.load(); }, WithoutGil());
  nb::class_<InputOptions>(module, "InputOptions")
      .def(
          "__init__",
          [](InputOptions* self, const std::string& layout, std::optional<bool> stack, std::vector<std::string> labels,
             std::string decimal) {
            new (self) InputOptions{detail::layout_named(layout), stack,     {}, std::move(labels),
                                    std::move(decimal),           as_keyword};
          },
          "layout"_a, "stack"_a.none(), "label_columns"_a, "decimal"_a);
  nb::class_<detail::Arrangement>(module, "Arrangement").def_ro("stack", &detail::Arrangement::stack);
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_inputs(module);
  nb::class_<Model>(module, "AnyModel");  // NOLINT(bugprone-unused-raii): making it registers it
  nb::class_<PythonModel, Model>(module, "Model")
      .def(nb::init<nb::object, const std::string&>())
      .def("set_fingerprint", &PythonModel::set_fingerprint)
      .def("find_inputs", [](PythonModel& self, const std::vector<std::filesystem::path>& paths,
                             const InputOptions& options) { return find_inputs(paths, self, options); })
      .def("arrange", [](PythonModel& self, const Shape& shape,
                         const InputOptions& options) { return detail::arrange(shape, self, options); })
      .def("input_of",
           [](const PythonModel& self, const detail::Arrangement& arrangement, Array values, const std::string& name) {
             Input input = arrangement.input_of(std::move(values), name);
             input.preprocessing = self.info().preprocessing;
             return input;
           })
      .def("input_from_png", [](PythonModel& self, const nb::bytes& bytes, const std::string& name) {
        return detail::input_from_image(detail::decode_png({bytes.c_str(), bytes.size()}), name, self,
                                        {.spelling = as_keyword});
      });
  module.def("fingerprint_of_file", detail::fingerprint_of_file);
}

}  // namespace incompat::python
