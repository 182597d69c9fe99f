#include "probe/checks.hpp"

#include <numbers>
#include <utility>

#include "probe/state.hpp"
#include "sampling/random.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

// Another batch sums in another order. In float32 that moves outputs by far less than these shares of their level and
// of their spread, and short floats keep about three digits of seven.
constexpr double kOfLevel = 1e-4;
constexpr double kOfSpread = 1e-3;
constexpr double kShortFloats = 200;

/// Answers that differ by less than this share of their spread are taken as equal. The pool's may be further from new
/// ones, since some are older than a rewrite of the model.
constexpr double kSlightOfSpread = 1e-6;
constexpr double kSlightOfSpreadInPool = 1e-4;

/// Noise of up to this many rounding errors is what a device gives when it sums in another order each time.
constexpr double kErrorsInReordering = 4;

/// A search over orders gains a few deviations of the noise at each step. Beyond this share of the signal, that is as
/// much as real conflicts and leads are.
constexpr double kMostNoiseOfSignal = 0.05;

/// A difference of this many deviations is not put down to noise, even to one that is larger on some masks.
constexpr double kBeyondNoise = 10;

constexpr Index kMasksForNoise = 32;
constexpr Index kMasksRunAgain = 8;

double spread_among(const Vector& values) { return values.maxCoeff() - values.minCoeff(); }

double root_mean_square_of(const Vector& values) {
  return values.stableNorm() / std::sqrt(static_cast<double>(values.size()));
}

/// The most that rounding moves outputs like these from one batch to another.
double allowed_between_batches(const ModelInfo& model, const Vector& seen) {
  const bool has_short_floats = model.rounding || (model.precision != "fp32" && model.precision != "fp64");
  return (kOfLevel * seen.cwiseAbs().maxCoeff() + kOfSpread * spread_among(seen)) *
         (has_short_floats ? kShortFloats : 1);
}

/// The error of the outputs' type alone. The gauge's own figure may include the noise that is to be compared with it.
double error_of_type(const Probe& probe, Reading reading) {
  RoundingGauge gauge = probe.state().family->gauge;
  gauge.tried_blends({});
  gauge.allow_for_noise(0);
  return gauge.largest_error(probe.model(), *probe.state().family->readout, reading);
}

/// Masks that keep nothing and everything in turn.
BitRows end_masks(const Probe& probe, Index count) {
  BitRows ends(count, probe.features().count());
  for (Index row = 1; row < count; row += 2) ends.flip(row);
  return ends;
}

/// Runs masks of all sizes twice. `least` is a deviation that the model's own output has shown elsewhere.
void measure_noise(const Probe& probe, double least = 0) {
  BitRows kept(kMasksForNoise, probe.features().count());
  for (Index row = 1; row < kept.rows(); ++row) {
    Random(probe.stream("model noise"), row).bernoulli(kept, row, static_cast<double>(row) / kMasksForNoise);
  }
  Matrix first;
  try {
    first = replay(probe, kept);
  } catch (const InvalidInput&) {
    kept = end_masks(probe, kMasksForNoise);  // a study of gradients alone may have a model that takes no masks
    first = replay(probe, kept);
  }
  const Matrix second = replay(probe, kept);

  ProbeFamily& family = *probe.state().family;
  ModelNoise noise;
  for (const Reading reading : {Reading::kOwn, Reading::kProbability}) {
    const Index column = reading == Reading::kOwn ? 0 : 1;
    const double deviation = std::max(root_mean_square_of(first.col(column) - second.col(column)) / std::numbers::sqrt2,
                                      column == 0 ? least : 0);
    if (deviation == 0) continue;
    if (column == 0) noise.deviation = deviation;
    const Vector mean = (first.col(column) + second.col(column)) / 2;
    const double rounding = std::max(error_of_type(probe, reading), kFloat32 * mean.cwiseAbs().maxCoeff());
    const bool is_rounding = deviation <= kErrorsInReordering * rounding;
    // A probability that is pinned at 0 or 1 has no signal for its rounding to be compared with.
    if (is_rounding && column == 1) continue;
    const double signal = root_mean_square_of(mean.array() - mean.mean());
    noise.of_signal = std::max(noise.of_signal, deviation / std::max(signal, deviation));
    noise.is_rounding = noise.is_rounding && is_rounding;
  }
  family.noise = noise;
  family.gauge.allow_for_noise(noise.deviation);
  if (!noise.is_rounding && noise.of_signal > kOfSpread) family.note_randomness();
}

/// Returns two inputs that have little in common: one keeps every other active feature, and the other keeps the rest.
Rows two_halves(const TensorGame& game, const std::vector<Index>& active) {
  Vector is_odd = Vector::Zero(game.features());
  for (std::size_t i = 0; i < active.size(); ++i) is_odd[active[i]] = static_cast<double>(i % 2);
  const auto in_first = (game.partition().to_entries(is_odd).array() == 0).eval();
  Rows halves(2, in_first.size());
  halves.row(0) = in_first.select(game.input().values, game.background().row(0).transpose());
  halves.row(1) = in_first.select(game.background().row(0).transpose(), game.input().values);
  return halves;
}

/// The model's own outputs for two inputs. A game without a tensor is tried at its two ends, which differ the most.
class TwoInputs {
 public:
  explicit TwoInputs(const Probe& probe) : probe_(&probe), tensor_(probe.state().tensor) {
    if (tensor_ != nullptr) halves_ = two_halves(*tensor_, probe.active(probe.features()));
  }

  [[nodiscard]] Vector together() const { return outputs_of({0, 1}); }
  [[nodiscard]] Vector alone() const { return Vector{{outputs_of({0})[0], outputs_of({1})[0]}}; }

 private:
  [[nodiscard]] Vector outputs_of(const std::vector<Index>& which) const {
    if (tensor_ == nullptr) return replay(*probe_, end_masks(*probe_, 2).select(which)).col(0);
    const Outputs outputs = tensor_->runner().forward(probe_->input().shape, halves_(which, Eigen::placeholders::all));
    require_rows(outputs.values.rows(), std::ssize(which));
    const Readout& readout = *probe_->state().family->readout;
    return Vector::NullaryExpr(std::ssize(which), [&](Index row) { return readout.read(outputs, row)[0]; });
  }

  const Probe* probe_;
  const TensorGame* tensor_;
  Rows halves_;
};

bool depends_on_batch(Probe& probe) {
  const ProbeFamily& family = *probe.state().family;
  const BitRows nothing(1, probe.features().count());
  const Vector ends{{probe.values(nothing, probe.features(), Reading::kOwn)[0],
                     probe.values(nothing.flipped(), probe.features(), Reading::kOwn)[0]}};
  const TwoInputs two(probe);
  const Vector together = two.together();
  const Vector alone = probe.state().tensor != nullptr ? two.alone() : ends;
  const Vector seen{{alone[0], alone[1], ends[0], ends[1]}};
  const double gap = (together - alone).cwiseAbs().maxCoeff();
  if (!family.is_deterministic || (gap > kSlightOfSpread * spread_among(seen) && two.alone() != alone)) {
    measure_noise(probe);
  }
  return gap > allowed_between_batches(probe.model(), seen) + kBeyondNoise * noise_of_model(probe).deviation;
}

/// Noise that is rare, or that only some masks have, escapes the two inputs of `depends_on_batch`.
void run_masks_again(Probe& probe) {
  const BitRows run = probe.masks_run();
  const Index count = std::min(kMasksRunAgain, run.rows());
  std::vector<Index> chosen(count);
  for (Index i = 0; i < count; ++i) chosen[i] = i * run.rows() / count;
  const BitRows kept = count > 0 ? run.select(chosen) : end_masks(probe, 2);
  const Vector before = probe.values(kept, probe.features(), Reading::kOwn);
  const Vector change = replay(probe, kept).col(0) - before;
  const double gap = change.cwiseAbs().maxCoeff();
  const ProbeFamily& family = *probe.state().family;
  const double known =
      std::max({kSlightOfSpreadInPool * spread_among(before), kErrorsInReordering * error_of_type(probe, Reading::kOwn),
                kBeyondNoise * noise_of_model(probe).deviation});
  if (gap <= known && (family.noise || family.is_deterministic)) return;
  // A model that drifts, or that depends on its batch in another way, may still agree with itself on the same batch.
  const bool has_moved = gap > allowed_between_batches(probe.model(), before);
  measure_noise(probe, has_moved ? root_mean_square_of(change) / std::numbers::sqrt2 : 0);
}

}  // namespace

Matrix replay(const Probe& probe, const BitRows& kept) {
  const auto play = [&](const OutputSink& sink) { play_masks(probe.game(), kept, probe.batch(), sink); };
  const auto found = probe.state().family->read_masks(kept.rows(), probe.game().rows_per_mask(), play, Counted::kNo);
  Matrix result(kept.rows(), 2);
  for (Index row = 0; row < result.rows(); ++row) result.row(row) << found[row][0], found[row][1];
  return result;
}

bool is_deterministic(const Probe& probe) { return probe.state().family->is_deterministic; }

ModelNoise noise_of_model(const Probe& probe) { return probe.state().family->noise.value_or(ModelNoise{}); }

void check_batching(Probe& probe) {
  ProbeFamily& family = *probe.state().family;
  if (std::exchange(family.has_checked_batching, true) || probe.batch() == 1) return;
  try {
    if (!depends_on_batch(probe)) return;
  } catch (const InvalidInput&) {
    return;  // a model that cannot take masks, or batches, says so when the work itself needs them
  }
  family.batch = 1;
  probe.notice(
      phrase("The model's answer for an input depends on the rest of its batch, so it is run on one input at a time. "
             "Check for batch normalisation without running statistics, or pass [[batch=1]].")
          .text(probe.options().spelling),
      Severity::kWarning);
}

double require_steady(Probe& probe) {
  try {
    run_masks_again(probe);
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch)
    // A study of gradients alone may have a model that takes no batch of masks.
  }
  const ModelNoise noise = noise_of_model(probe);
  require(noise.is_rounding || noise.of_signal <= kMostNoiseOfSignal,
          "the model gives two answers for one input, and that noise is {:.0f}% of what removing features changes, so "
          "it could explain any verdict. Run the model in evaluation mode, without dropout, or seed it in each call, "
          "or average enough calls to bring the noise under {:.0f}%.",
          100 * noise.of_signal, 100 * kMostNoiseOfSignal);
  return noise.of_signal;
}

}  // namespace incompat::detail
