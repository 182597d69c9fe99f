// What a probe can do because its game has a tensor: other inputs, gradients and layers.
#include <utility>

#include "model/batches.hpp"
#include "probe/input_batches.hpp"
#include "probe/state.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

// Another batch sums in another order. In float32 that moves outputs by far less than these shares of their level and
// of their spread, and short floats keep about three digits of seven.
constexpr double kOfLevel = 1e-4;
constexpr double kOfSpread = 1e-3;
constexpr double kShortFloats = 200;

/// A backward pass keeps every activation, and each input has a gradient too. So a GPU takes fewer at once, and a CPU
/// as many as stay in its cache.
Index gradient_batch_for(const ModelInfo& model, Index forward_batch, Index entries) {
  constexpr Index kEntriesInCache = 650'000;
  return std::clamp<Index>(model.device == "cpu" ? kEntriesInCache / entries : forward_batch / 4, 1, forward_batch);
}

/// Two inputs that have little in common: every other active feature, and the rest.
Rows two_halves(const TensorGame& game, const std::vector<Index>& active) {
  Vector is_odd = Vector::Zero(game.features());
  for (std::size_t i = 0; i < active.size(); ++i) is_odd[active[i]] = static_cast<double>(i % 2);
  const auto in_first = (game.partition().to_entries(is_odd).array() == 0).eval();
  Rows halves(2, in_first.size());
  halves.row(0) = in_first.select(game.input().values, game.background().row(0).transpose());
  halves.row(1) = in_first.select(game.background().row(0).transpose(), game.input().values);
  return halves;
}

}  // namespace

const Vector& Probe::baseline() const { return here_->required_tensor().baseline(); }
const Rows& Probe::background() const { return here_->required_tensor().background(); }

Probe Probe::moved_to(Vector values) const {
  return {shared_, std::make_shared<AtInput>(here_->required_tensor().moved_to(std::move(values)))};
}

/// Before the first batch of several inputs, two are compared with themselves alone.
void Probe::check_batching() {
  if (std::exchange(shared_->has_checked_batching, true) || batch() == 1 || here_->tensor == nullptr || !is_steady())
    return;
  const Rows halves = two_halves(*here_->tensor, active(features()));
  const auto own_outputs = [&](const Rows& inputs) {
    const Outputs outputs = here_->tensor->runner().forward(input().shape, inputs);
    require_rows(outputs.values.rows(), inputs.rows());
    return Vector::NullaryExpr(inputs.rows(), [&](Index row) { return shared_->readout->read(outputs, row)[0]; })
        .eval();
  };
  Vector together;
  Vector alone(2);
  try {
    together = own_outputs(halves);
    alone << own_outputs(halves.row(0)), own_outputs(halves.row(1));
  } catch (const InvalidInput&) {
    return;  // a model that cannot take masks, or batches, says so when the work itself needs them
  }
  const BitRows nothing(1, features().count());
  const Eigen::Vector4d seen(alone[0], alone[1], values(nothing, features(), Reading::kOwn)[0],
                             values(nothing.flipped(), features(), Reading::kOwn)[0]);
  const bool has_short_floats = model().rounding || (model().precision != "fp32" && model().precision != "fp64");
  const double allowed = kOfLevel * seen.cwiseAbs().maxCoeff() + kOfSpread * (seen.maxCoeff() - seen.minCoeff());
  if ((together - alone).cwiseAbs().maxCoeff() <= allowed * (has_short_floats ? kShortFloats : 1)) return;

  if (!options().batch) shared_->batch = 1;
  notice(phrase("The model's answer for an input depends on the rest of its batch, {} Check for batch normalisation "
                "without running statistics, or pass [[batch=1]].",
                options().batch ? "so the results depend on the batch size." : "so it is run on one input at a time.")
             .text(options().spelling),
         Severity::kWarning);
}

Vector Probe::values_at(Index count, const Fill& fill, Reading reading) {
  show_guess(reading);
  const TensorGame& game = here_->required_tensor();
  if (count > 1) check_batching();
  Vector result(count);
  InputBatches inputs(count, input().values.size(), fill, model().device != "cpu");
  const auto run = [&](Index first, Index rows) {
    return inputs.with(first, rows, [&](const Rows& batch) { return game.runner().forward(input().shape, batch); });
  };
  in_batches(count, shared_->batch, run, [&](Index first, const Outputs& outputs) {
    require_rows(outputs.values.rows(), inputs.size());
    shared_->worked(inputs.size(), false);
    for (Index i = 0; i < inputs.size(); ++i) {
      result[first + i] = shared_->read(outputs, i).at(shared_->readout->position_of(reading));
    }
  });
  shared_->watch(result, reading);
  return result;
}

void Probe::gradients_at(Index count, const Fill& fill, const std::function<void(Index, const Vector&)>& take) {
  require(has_gradients(), "the model gives no gradients. Use a black-box method, such as occlusion or hsic.");
  if (count > 1) check_batching();
  const Index usual = options().batch ? batch() : gradient_batch_for(model(), batch(), input().values.size());
  shared_->gradient_batch = std::min(shared_->gradient_batch, usual);
  InputBatches inputs(count, input().values.size(), fill, model().device != "cpu");
  const auto gradients_of = [&](const Rows& batch) {
    return here_->required_tensor().runner().gradient(input().shape, batch, [&](const Rows& outputs) {
      require_rows(outputs.rows(), batch.rows());
      return shared_->readout->weights(outputs);
    });
  };
  const auto run = [&](Index first, Index rows) { return inputs.with(first, rows, gradients_of); };
  Vector gradient;
  in_batches(count, shared_->gradient_batch, run, [&](Index first, const Rows& gradients) {
    require(gradients.rows() == inputs.size() && gradients.cols() == input().values.size(),
            "the model's gradient does not have the shape of its input.");
    for (Index i = 0; i < inputs.size(); ++i) {
      gradient = gradients.row(i);
      // Any NaN or infinity makes this sum NaN, which is far quicker than a test of each.
      require((gradient * 0).sum() == 0,
              "the model's gradient holds NaN or infinity. Check it, or use black-box methods.");
      take(first + i, gradient);
    }
    shared_->worked(inputs.size(), true);
  });
}

const Vector& Probe::gradient() {
  if (here_->gradient.size() == 0) {
    gradients_at(
        1, [&](Index, auto row) { row = input().values; },
        [&](Index, const Vector& found) { here_->gradient = found; });
  }
  return here_->gradient;
}

LayerGradient Probe::layer_gradient(const std::string& layer) {
  LayerGradient result = here_->required_tensor().runner().layer_gradient(
      input().shape, input().values.transpose(),
      [&](const Rows& outputs) { return shared_->readout->weights(outputs); }, layer);
  require(result.values.allFinite() && result.gradient.allFinite(), "layer {} holds NaN or infinity.", result.layer);
  shared_->worked(1, true);
  return result;
}

}  // namespace incompat
