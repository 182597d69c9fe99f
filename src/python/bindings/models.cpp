// A Python adapter as the core's Model. It calls only what `Adapter` in _models/_adapter.py declares.
#include <nanobind/stl/unique_ptr.h>

#include "accel/accelerate.hpp"
#include "batch_memory.hpp"
#include "common.hpp"
#include "io/npy.hpp"
#include "model/batches.hpp"
#include "model/files.hpp"
#include "model/layers.hpp"
#include "model/mask_blender.hpp"
#include "model/mask_painter.hpp"
#include "model/metadata.hpp"
#include "model/outputs.hpp"
#include "support/convert.hpp"
#include "support/memory.hpp"
#include "support/require.hpp"
#include "support/threads.hpp"

namespace incompat::python {
namespace {

namespace accel = detail::accel;
using accel::Rewritable;
using accel::TrunkAndHead;

Array batch_of(const Shape& shape, const Rows& inputs) {
  Array batch{{inputs.rows()}, Eigen::Map<const Vector>(inputs.data(), inputs.size())};
  batch.shape.insert(batch.shape.end(), shape.begin(), shape.end());
  return batch;
}

using FloatArray = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

/// A batch's gradients as Python returned them. Floats are converted later, while the model serves another input.
struct Gradients {
  explicit Gradients(const nb::object& batch) {
    if (nb::try_cast(batch, floats, /*convert=*/false) && floats.ndim() > 0 && floats.size() > 0) return;
    floats = {};
    doubles = outputs_of(nb::cast<Array>(batch)).values;
  }

  [[nodiscard]] Rows rows() && {
    if (!floats.is_valid()) return std::move(doubles);
    Rows all(floats.shape(0), floats.size() / floats.shape(0));
    detail::prefer_huge_pages(all.data(), all.size());
    detail::convert(floats.data(), all.size(), all.data());
    return all;
  }

  FloatArray floats;
  Rows doubles;
};

/// Workers make their batches themselves, and `in_python` sends only the adapter's calls to the calling thread.
class PythonModel final : public Rewritable {
 public:
  PythonModel(nb::object adapter, const std::string& description) : adapter_(std::move(adapter)) {
    ModelInfo& info = mutable_info();
    detail::read_metadata(description, info);
    const nb::object given = adapter_.attr("info");
    info.name = nb::cast<std::string>(given.attr("name"));
    info.device = nb::cast<std::string>(given.attr("device"));
    info.precision = nb::cast<std::string>(given.attr("precision"));
    info.is_plain_function = nb::cast<bool>(given.attr("is_plain_function"));
    info.batch = nb::cast<std::optional<Index>>(adapter_.attr("usual_batch"));
    read_first_pass();
  }

  PythonModel(const PythonModel&) = delete;
  PythonModel& operator=(const PythonModel&) = delete;

  /// A run may destroy the model while it does not hold the interpreter.
  ~PythonModel() override {
    const nb::gil_scoped_acquire gil;
    adapter_.reset();
  }

  bool is_thread_safe() const override { return true; }

  Outputs forward(const Shape& shape, const Rows& inputs) override {
    if (batches_.are_floats) return forward_floats(floats_of(inputs), inputs.rows(), shape, false);
    return in_python([&] {
      const auto threads = threads_for(shape);
      Outputs outputs = outputs_of(nb::cast<Array>(adapter_.attr("forward")(batch_of(shape, inputs))));
      // The info is written only once, since other threads may read it later.
      if (!std::exchange(has_run_, true)) read_first_pass();
      return outputs;
    });
  }

  Rows gradient(const Shape& shape, const Rows& inputs, const OutputWeights& weights) override {
    std::shared_ptr<float> floats = batches_.are_floats ? floats_of(inputs) : nullptr;
    const auto call = [&] {
      const nb::object batch =
          floats ? array_on(std::move(floats), inputs.rows(), shape, false) : nb::cast(batch_of(shape, inputs));
      const auto threads = threads_for(shape);
      return Gradients(adapter_.attr("gradient")(batch, weights));
    };
    return in_python(call).rows();
  }

  LayerGradient layer_gradient(const Shape& shape, const Rows& input, const OutputWeights& weights,
                               const std::string& layer) override {
    return in_python([&] {
      const nb::object found = adapter_.attr("layer_gradient")(batch_of(shape, input), weights, layer);
      return nb::cast<detail::ChosenLayer>(found[0]).with(nb::cast<Array>(found[1]).values,
                                                          nb::cast<Array>(found[2]).values);
    });
  }

  void forward_masked(const MaskedInput& masked, const BitRows& kept, const OutputSink& sink) override {
    if (!batches_.are_made_by_adapter) {
      if (!batches_.are_floats) return Model::forward_masked(masked, kept, sink);
      const bool channels_last = batches_.have_channels_last;
      return run_on_floats(detail::MaskPainter<float>(masked, channels_last), channels_last, masked, kept, sink);
    }
    const auto width = static_cast<std::size_t>(8 * kept.words_per_row());
    run_masks<std::uint8_t>(masked, kept.words(0).data(), kept.rows(), width, sink);
  }

  void forward_blended(const MaskedInput& masked, const Rows& kept, const OutputSink& sink) override {
    if (!batches_.are_made_by_adapter) {
      if (!batches_.are_floats) return Model::forward_blended(masked, kept, sink);
      return run_on_floats(detail::MaskBlender(masked), false, masked, kept, sink);
    }
    run_masks<double>(masked, kept.data(), kept.rows(), kept.cols(), sink);
  }

  std::vector<WeightTensor> weights() override {
    return in_python([&] {
      std::vector<WeightTensor> all;
      for (auto& [name, shape] : nb::cast<std::vector<std::pair<std::string, Shape>>>(adapter_.attr("weights")())) {
        all.push_back({std::move(name), std::move(shape)});
      }
      return all;
    });
  }

  Vector values_of_weights(const std::string& name) override {
    return in_python([&] { return nb::cast<Array>(adapter_.attr("values_of_weights")(name)).values; });
  }

  std::shared_ptr<Model> with_weights(const std::map<std::string, Vector>& replaced) override {
    return in_python([&] {
      nb::dict arrays;
      for (const auto& [name, values] : replaced) arrays[nb::cast(name)] = Array::of(values);
      return with_adapter(adapter_.attr("with_weights")(arrays));
    });
  }

  std::optional<TrunkAndHead> split(const Shape& shape) override {
    return in_python([&]() -> std::optional<TrunkAndHead> {
      const nb::object found = adapter_.attr("split")(shape);
      if (found.is_none()) return std::nullopt;
      auto& trunk = nb::cast<accel::Trunk&>(found[0]);
      return TrunkAndHead{std::move(trunk.layers), trunk.is_whole_model ? nullptr : with_adapter(found[1])};
    });
  }

  std::shared_ptr<Model> rearranged(const Shape& shape) override {
    return in_python([&] {
      nb::object found = adapter_.attr("rearranged")(shape);
      return found.is_none() ? nullptr : with_adapter(std::move(found));
    });
  }

  Rows activations(const Shape& shape, const Rows& inputs, const std::string& layer) override {
    return in_python([&] {
      return outputs_of(nb::cast<Array>(adapter_.attr("activations")(batch_of(shape, inputs), layer))).values;
    });
  }

  [[nodiscard]] const nb::object& adapter() const { return adapter_; }

 private:
  struct Batches {
    bool are_made_by_adapter = false;
    bool are_floats = false;
    bool have_channels_last = false;
  };

  PythonModel(nb::object adapter, const PythonModel& like)
      : Rewritable(like.info()), adapter_(std::move(adapter)), memory_(like.memory_), has_run_(true) {
    read_how_to_call();
  }

  [[nodiscard]] std::shared_ptr<Model> with_adapter(nb::object adapter) const {
    return std::shared_ptr<Model>(new PythonModel(std::move(adapter), *this));
  }

  void read_how_to_call() {
    weights_on_cpu_ = nb::cast<Index>(adapter_.attr("weights_on_cpu")());
    batches_ = {nb::cast<bool>(adapter_.attr("expands_masks")()),
                has_run_ && nb::cast<bool>(adapter_.attr("takes_float32")()),
                nb::cast<bool>(adapter_.attr("takes_channels_last")())};
  }

  /// Reads what an adapter may learn only from its first pass.
  void read_first_pass() {
    read_how_to_call();
    ModelInfo& info = mutable_info();
    info.rounding = nb::cast<std::optional<double>>(adapter_.attr("rounding"));
    info.has_gradients = nb::cast<bool>(adapter_.attr("has_gradients"));
    info.has_layers = nb::cast<bool>(adapter_.attr("has_layers"));
    info.takes_codes = nb::cast<bool>(adapter_.attr("takes_codes"));
    info.notices = nb::cast<std::vector<Notice>>(adapter_.attr("info").attr("notices"));
    if (info.output == OutputKind::kUnknown) {
      info.output = detail::output_kind_named(nb::cast<std::string>(adapter_.attr("returns"))).value_or(info.output);
    }
  }

  [[nodiscard]] std::optional<detail::OneThread> threads_for(const Shape& shape) const {
    if (!detail::runs_on_one_thread(weights_on_cpu_, detail::count_of(shape))) return std::nullopt;
    return std::make_optional<detail::OneThread>();
  }

  [[nodiscard]] std::shared_ptr<float> floats_of(const Rows& inputs) const {
    std::shared_ptr<float> floats = memory_->take(inputs.size());
    detail::convert(inputs.data(), inputs.size(), floats.get());
    return floats;
  }

  Outputs forward_floats(std::shared_ptr<float> floats, Index count, const Shape& shape, bool channels_last) {
    return in_python([&] {
      const nb::object batch = array_on(std::move(floats), count, shape, channels_last);
      const auto threads = threads_for(shape);
      return outputs_of(nb::cast<Array>(adapter_.attr("consume")(batch)));
    });
  }

  template <class Painter, class Masks>
  void run_on_floats(const Painter& painter, bool channels_last, const MaskedInput& masked, const Masks& kept,
                     const OutputSink& sink) {
    const auto run = [&](Index first, Index count) {
      std::shared_ptr<float> floats = memory_->take(count * masked.input->size());
      painter.paint(kept, first, count, floats.get());
      return forward_floats(std::move(floats), count, *masked.shape, channels_last);
    };
    Index batch = masked.batch;
    detail::in_batches(kept.rows(), batch, run, [&](Index /*first*/, const Outputs& outputs) { sink(outputs); });
  }

  /// The arrays are copied, since a traceback may keep them after the call.
  template <class T>
  void run_masks(const MaskedInput& masked, const void* masks, std::size_t rows, std::size_t width,
                 const OutputSink& sink) {
    in_python([&] {
      const auto threads = threads_for(*masked.shape);
      const std::function<void(const Array&)> take = [&](const Array& batch) { sink(outputs_of(batch)); };
      adapter_.attr("run_masks")(
          Array{*masked.shape, *masked.input}, Array{*masked.shape, *masked.baseline},
          nb::ndarray<nb::numpy, const std::int32_t>(masked.owner->data(), {masked.owner->size()})
              .cast(nb::rv_policy::copy),
          nb::ndarray<nb::numpy, const T>(masks, {rows, width}).cast(nb::rv_policy::copy), masked.batch, take);
    });
  }

  nb::object adapter_;
  std::shared_ptr<BatchMemory> memory_ = std::make_shared<BatchMemory>();
  Batches batches_;
  Index weights_on_cpu_ = 0;
  bool has_run_ = false;
};

}  // namespace

Outputs outputs_of(const Array& batch) {
  detail::require(!batch.shape.empty() && batch.shape[0] > 0, "the model must return one row for each input.");
  return {Eigen::Map<const Rows>(batch.values.data(), batch.shape[0], batch.values.size() / batch.shape[0]),
          Shape(batch.shape.begin() + 1, batch.shape.end())};
}

std::unique_ptr<Model> model_of(nb::object adapter, const std::string& description, std::string fingerprint) {
  auto model = accel::accelerate(std::make_shared<PythonModel>(std::move(adapter), description));
  model->set_fingerprint(std::move(fingerprint));
  return model;
}

nb::object adapter_of(Model& model) { return dynamic_cast<PythonModel&>(accel::original_of(model)).adapter(); }

void bind_models(nb::module_& module) {
  nb::class_<Model>(module, "Model").def("set_fingerprint", &Model::set_fingerprint);
  module.def("model_of", [](nb::object adapter, const std::string& description) {
    return model_of(std::move(adapter), description, "");
  });
  module.def("fingerprint_of_file", detail::fingerprint_of_file);
}

}  // namespace incompat::python
