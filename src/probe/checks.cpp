#include "probe/checks.hpp"

#include <utility>

#include "probe/state.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

// Another batch sums in another order. In float32 that moves outputs by far less than these shares of their level and
// of their spread, and short floats keep about three digits of seven.
constexpr double kOfLevel = 1e-4;
constexpr double kOfSpread = 1e-3;
constexpr double kShortFloats = 200;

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

}  // namespace

Matrix replay(const Probe& probe, const BitRows& kept) {
  const auto play = [&](const OutputSink& sink) { probe.game().play_batches(kept, probe.batch(), sink); };
  const auto found = probe.state().family->read_masks(kept.rows(), probe.game().rows_per_mask(), play, Counted::kNo);
  Matrix result(kept.rows(), 2);
  for (Index row = 0; row < result.rows(); ++row) result.row(row) << found[row][0], found[row][1];
  return result;
}

bool is_deterministic(const Probe& probe) { return probe.state().family->is_deterministic; }

void check_batching(Probe& probe) {
  ProbeFamily& family = *probe.state().family;
  if (std::exchange(family.has_checked_batching, true) || probe.batch() == 1 || probe.state().tensor == nullptr ||
      !family.is_deterministic)
    return;
  const Rows halves = two_halves(*probe.state().tensor, probe.active(probe.features()));
  const auto own_outputs = [&](const Rows& inputs) {
    const Outputs outputs = probe.state().tensor->runner().forward(probe.input().shape, inputs);
    require_rows(outputs.values.rows(), inputs.rows());
    return Vector::NullaryExpr(inputs.rows(), [&](Index row) { return family.readout->read(outputs, row)[0]; }).eval();
  };
  Vector together;
  Vector alone(2);
  try {
    together = own_outputs(halves);
    alone << own_outputs(halves.row(0)), own_outputs(halves.row(1));
  } catch (const InvalidInput&) {
    return;  // a model that cannot take masks, or batches, says so when the work itself needs them
  }
  const BitRows nothing(1, probe.features().count());
  const Eigen::Vector4d seen(alone[0], alone[1], probe.values(nothing, probe.features(), Reading::kOwn)[0],
                             probe.values(nothing.flipped(), probe.features(), Reading::kOwn)[0]);
  const bool has_short_floats =
      probe.model().rounding || (probe.model().precision != "fp32" && probe.model().precision != "fp64");
  const double allowed = kOfLevel * seen.cwiseAbs().maxCoeff() + kOfSpread * (seen.maxCoeff() - seen.minCoeff());
  if ((together - alone).cwiseAbs().maxCoeff() <= allowed * (has_short_floats ? kShortFloats : 1)) return;

  if (!probe.options().batch) family.batch = 1;
  probe.notice(
      phrase(
          "The model's answer for an input depends on the rest of its batch, {} Check for batch normalisation "
          "without running statistics, or pass [[batch=1]].",
          probe.options().batch ? "so the results depend on the batch size." : "so it is run on one input at a time.")
          .text(probe.options().spelling),
      Severity::kWarning);
}

}  // namespace incompat::detail
