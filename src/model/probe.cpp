#include "incompat/model/probe.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "io/npy.hpp"
#include "model/geometry.hpp"
#include "model/maps.hpp"
#include "model/readout.hpp"
#include "model/work.hpp"
#include "support/hash.hpp"
#include "support/interrupt.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

void check(const Input& input) {
  require(!input.shape.empty() && input.values.size() > 0 && count_of(input.shape) == input.values.size(),
          "the input has shape {} and {} values. They must agree, and not be empty.", shape_text(input.shape),
          input.values.size());
  require(input.values.size() <= limits::kInputEntries, "an input of shape {} is past the limit of {} entries.",
          shape_text(input.shape), limits::kInputEntries);
  require(input.values.allFinite(), "the input holds NaN or infinity. Replace those values.");
  require(input.entry_names.empty() || std::ssize(input.entry_names) == input.values.size(),
          "there are {} names for {} entries. Give one for each.", input.entry_names.size(), input.values.size());
}

/// A CPU is quickest while a batch's activations stay in its cache, and a GPU wants more at once.
Index batch_for(const ProbeOptions& options, const ModelInfo& info, Index entries) {
  const Index chosen = info.device == "cpu" ? std::clamp<Index>(1'300'000 / entries, 1, 128)
                                            : std::clamp<Index>(20'000'000 / entries, 1, 1024);
  const Index batch = options.batch.value_or(chosen);
  require(batch > 0, "the batch size is {}. It must be at least 1.", batch);
  return std::min(batch, std::max<Index>(1, limits::kArrayElements / entries));
}

void require_rows(Index returned, Index given) {
  require(
      returned == given,
      "the model returned {} rows for {} inputs. It must keep the batch axis; if it takes one input at a time, pass "
      "--batch 1.",
      returned, given);
}

std::uint64_t hash_of(const Features& features) {
  return hash_bytes(bytes_of(features.owner().data(), features.owner().size()));
}

}  // namespace

struct Probe::Shared {
  Model* model;
  ProbeOptions options;
  Features features;
  Vector baseline;
  Index batch;
  std::uint64_t key;
  std::vector<std::string> notices;
  std::unique_ptr<Readout> readout{};
  Index forward_passes = 0;
  Index gradient_passes = 0;

  void worked(Index passes, bool with_gradient) {
    allow_interrupt();
    forward_passes += passes;
    gradient_passes += with_gradient ? passes : 0;
    if (options.on_work) options.on_work(static_cast<double>(passes) * (with_gradient ? kGradientWork : 1));
  }

  Outputs forward(const Shape& shape, const Rows& inputs) {
    Outputs outputs = model->forward(shape, inputs);
    require_rows(outputs.values.rows(), inputs.rows());
    worked(inputs.rows(), false);
    return outputs;
  }
};

struct Probe::Memory {
  std::unordered_map<std::uint64_t, std::array<double, 2>> values;
  Vector gradient;
};

Probe::Probe(std::shared_ptr<Shared> shared, Input input)
    : shared_(std::move(shared)), memory_(std::make_shared<Memory>()), input_(std::move(input)) {}

Probe::Probe(Model& model, Input input, const ProbeOptions& options) : Probe(nullptr, std::move(input)) {
  check(input_);
  // As floats, and with one zero, so that the type that an input was saved in does not change its draws.
  const Eigen::VectorXf rounded = input_.values.cast<float>().array() + 0.0F;
  shared_ = std::make_shared<Shared>(
      Shared{.model = &model,
             .options = options,
             .features = options.labels ? Features(input_, *options.labels) : Features(input_, options.features),
             .baseline = options.baseline_values ? baseline_from(input_, *options.baseline_values)
                                                 : baseline_for(input_, options.baseline),
             .batch = batch_for(options, model.info(), input_.values.size()),
             .key = hash_bytes(bytes_of(rounded.data(), rounded.size()), options.seed),
             .notices = input_.notices});

  const Outputs at_input = shared_->forward(input_.shape, input_.values.transpose());
  const Outputs again = shared_->forward(input_.shape, input_.values.transpose());
  const Outputs at_baseline = shared_->forward(input_.shape, baseline().transpose());
  shared_->readout = std::make_unique<Readout>(model.info(), options, at_input, at_baseline, shared_->notices);
  const auto& first = at_input.values;
  if (again.values.cols() != first.cols() || (again.values - first).norm() > 1e-4 * first.norm()) {
    notice(
        "Warning: the model gives two answers for one input. Its own noise counts as infidelity; export it in "
        "evaluation mode, without dropout.");
  }

  BitRows ends(2, features().count());
  ends.flip(1);
  const auto known = keys_of(ends, features());
  memory_->values = {{known[0], shared_->readout->read(at_baseline, 0)},
                     {known[1], shared_->readout->read(at_input, 0)}};
}

const ModelInfo& Probe::model() const { return shared_->model->info(); }
const Vector& Probe::baseline() const { return shared_->baseline; }
const Features& Probe::features() const { return shared_->features; }
const Target& Probe::target() const { return shared_->readout->target(); }
const ProbeOptions& Probe::options() const { return shared_->options; }
bool Probe::has_gradients() const { return model().has_gradients && !shared_->readout->is_detection(); }
Index Probe::batch() const { return shared_->batch; }
Index Probe::forward_passes() const { return shared_->forward_passes; }
Index Probe::gradient_passes() const { return shared_->gradient_passes; }
const std::vector<std::string>& Probe::notices() const { return shared_->notices; }
std::uint64_t Probe::stream(std::string_view name) const { return hash_bytes(name, shared_->key); }

void Probe::notice(const std::string& text) {
  if (std::ranges::find(notices(), text) == notices().end()) shared_->notices.push_back(text);
}

Probe Probe::moved_to(Vector values) const {
  Input input = input_;
  input.values = std::move(values);
  check(input);
  return {shared_, std::move(input)};
}

std::vector<Index> Probe::active(const Features& features) const {
  const Vector differences = features.sum((input_.values - baseline()).cwiseAbs());
  std::vector<Index> result;
  for (Index i = 0; i < differences.size(); ++i) {
    if (differences[i] != 0) result.push_back(i);
  }
  return result;
}

/// Masks that differ only on inert features give the same input, and so get the same key.
std::vector<std::uint64_t> Probe::keys_of(const BitRows& kept, const Features& features) const {
  BitRows matters(1, features.count());
  for (const Index feature : active(features)) matters.set(0, feature);
  std::vector<std::uint64_t> keys(kept.rows(), hash_of(features));
  for (Index row = 0; row < kept.rows(); ++row) {
    for (Index w = 0; w < kept.words_per_row(); ++w)
      keys[row] = combine(keys[row], kept.words(row)[w] & matters.words(0)[w]);
  }
  return keys;
}

Scene Probe::scene_for(const Features& features, Index mask_width) const {
  require(mask_width == features.count() && std::ssize(features.owner()) == input_.values.size(),
          "masks of {} features do not fit this input's {}.", mask_width, features.count());
  return {&input_.shape, &input_.values, &baseline(), &features.owner(), batch()};
}

template <class Run>
Vector Probe::remembered(const std::vector<std::uint64_t>& keys, Reading reading, const Run& run) {
  auto& known = memory_->values;
  std::vector<Index> fresh;
  std::unordered_set<std::uint64_t> queued;
  for (Index i = 0; i < std::ssize(keys); ++i) {
    if (!known.contains(keys[i]) && queued.insert(keys[i]).second) fresh.push_back(i);
  }
  Index done = 0;
  if (!fresh.empty()) {
    run(fresh, [&](const Outputs& outputs) {
      const Index rows = outputs.values.rows();
      if (rows > std::ssize(fresh) - done) require_rows(rows, std::min(batch(), std::ssize(fresh) - done));
      for (Index row = 0; row < rows; ++row) known[keys[fresh[done++]]] = shared_->readout->read(outputs, row);
      shared_->worked(rows, false);
    });
  }
  require_rows(done, std::ssize(fresh));
  Vector result(std::ssize(keys));
  for (Index i = 0; i < result.size(); ++i) result[i] = known.at(keys[i]).at(shared_->readout->position_of(reading));
  return result;
}

Vector Probe::values(const BitRows& kept, const Features& features, Reading reading) {
  const Scene scene = scene_for(features, kept.columns());
  return remembered(keys_of(kept, features), reading, [&](const std::vector<Index>& fresh, const OutputSink& sink) {
    shared_->model->forward_masked(scene, kept.select(fresh), sink);
  });
}

Vector Probe::values(const Rows& kept, const Features& features) {
  const Scene scene = scene_for(features, kept.cols());
  std::vector<std::uint64_t> keys(kept.rows(), ~hash_of(features));
  for (Index row = 0; row < kept.rows(); ++row) keys[row] = hash_bytes(bytes_of(&kept(row, 0), kept.cols()), keys[row]);
  return remembered(keys, Reading::kChosen, [&](const std::vector<Index>& fresh, const OutputSink& sink) {
    shared_->model->forward_blended(scene, kept(fresh, Eigen::placeholders::all), sink);
  });
}

double Probe::value() { return values(BitRows(1, features().count()).flipped(), features())[0]; }

double Probe::base_value() { return values(BitRows(1, features().count()), features())[0]; }

Vector Probe::values_at(Index count, const Fill& fill) {
  Vector result(count);
  for (Index first = 0; first < count; first += batch()) {
    Rows inputs(std::min(batch(), count - first), input_.values.size());
    for (Index i = 0; i < inputs.rows(); ++i) fill(first + i, inputs.row(i));
    const Outputs outputs = shared_->forward(input_.shape, inputs);
    for (Index i = 0; i < inputs.rows(); ++i) {
      result[first + i] = shared_->readout->read(outputs, i).at(shared_->readout->position_of(Reading::kChosen));
    }
  }
  return result;
}

void Probe::gradients_at(Index count, const Fill& fill, const std::function<void(Index, const Vector&)>& take) {
  require(has_gradients(), "the model gives no gradients. Use a black-box method, such as occlusion or hsic.");
  // A backward pass keeps every activation, so a GPU takes fewer at once.
  const Index step = model().device == "cpu" || options().batch ? batch() : std::max<Index>(1, batch() / 4);
  for (Index first = 0; first < count; first += step) {
    Rows inputs(std::min(step, count - first), input_.values.size());
    for (Index i = 0; i < inputs.rows(); ++i) fill(first + i, inputs.row(i));
    const Rows gradients = shared_->model->gradient(input_.shape, inputs, [&](const Rows& outputs) {
      require_rows(outputs.rows(), inputs.rows());
      return shared_->readout->weights(outputs);
    });
    require(gradients.rows() == inputs.rows() && gradients.cols() == inputs.cols(),
            "the model's gradient does not have the shape of its input.");
    require(gradients.allFinite(), "the model's gradient holds NaN or infinity. Check it, or use black-box methods.");
    for (Index i = 0; i < inputs.rows(); ++i) take(first + i, gradients.row(i));
    shared_->worked(inputs.rows(), true);
  }
}

const Vector& Probe::gradient() {
  if (memory_->gradient.size() == 0) {
    gradients_at(
        1, [&](Index, auto row) { row = input_.values; },
        [&](Index, const Vector& found) { memory_->gradient = found; });
  }
  return memory_->gradient;
}

LayerGradient Probe::layer_gradient(const std::string& layer) {
  LayerGradient result = shared_->model->layer_gradient(
      input_.shape, input_.values.transpose(), [&](const Rows& outputs) { return shared_->readout->weights(outputs); },
      layer);
  require(result.values.allFinite() && result.gradient.allFinite(), "layer {} holds NaN or infinity.", result.layer);
  shared_->worked(1, true);
  return result;
}

}  // namespace incompat
