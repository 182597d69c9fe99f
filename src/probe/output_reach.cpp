#include "probe/output_reach.hpp"

#include "probe/state.hpp"
#include "sampling/random.hpp"

namespace incompat::detail {
namespace {

/// The multiples of the step from the baseline to the input at which the model is tried.
constexpr std::array kStretches{2.0, 8.0, 32.0, 128.0};

/// An output this near to 0 or 1 has reached that bound.
constexpr double kNearBound = 0.05;

constexpr Index kMasksForReach = 8;

/// Percentages and counts of votes are not negative, and have the same sum for every input.
bool could_be_shares(const Rows& rows) {
  if (lie_from_zero_to_one(rows)) return true;
  const Vector sums = rows.rowwise().sum();
  return rows.cols() > 1 && rows.minCoeff() >= 0 && sums.minCoeff() >= (1 - kSumsWithin / 10) * sums.maxCoeff();
}

/// Nobody asked for these passes, so it is no error if the model fails on one.
template <class Run>
void add_outputs(Rows& seen, const Run& run) {
  Rows found;
  try {
    found = run().values;
  } catch (const InvalidInput&) {
    return;
  }
  if (found.cols() != seen.cols() || !found.allFinite()) return;
  seen.conservativeResize(seen.rows() + found.rows(), Eigen::NoChange);
  seen.bottomRows(found.rows()) = found;
}

OutputReach reach_on_masks(const ProbeState& state, Rows seen) {
  for (Index trial = 0; trial < kMasksForReach && could_be_shares(seen); ++trial) {
    BitRows kept(1, state.game->features());
    Random(state.family->stream_key, trial).bernoulli(kept, 0, 0.5);
    add_outputs(seen, [&] {
      Outputs last;
      play_masks(*state.game, kept, state.family->batch, [&](const Outputs& batch) { last = batch; });
      return last;
    });
  }
  return could_be_shares(seen) ? OutputReach::kOpen : OutputReach::kUnbounded;
}

/// Logits grow with the input, and what has been through a sigmoid does not.
OutputReach reach_on_stretched_inputs(const ProbeState& state, Rows seen) {
  const TensorGame& game = *state.tensor;
  const Input& input = game.input();
  Vector step = input.values - game.background().row(0).transpose();
  step = step.array().isFinite().select(step, 0.0);
  if (step.isZero(0)) step.setOnes();
  step(input.discrete).setZero();
  for (std::size_t round = 0; round < kStretches.size(); ++round) {
    const bool was_at_bounds = seen.minCoeff() < kNearBound && seen.maxCoeff() > 1 - kNearBound;
    const Index rows_before = seen.rows();
    const Vector scattered =
        step.cwiseProduct(Random(state.family->stream_key, static_cast<Index>(round)).normals(step.size()));
    for (const Vector& direction : {step, scattered}) {
      for (const double stretch : {kStretches.at(round), -kStretches.at(round)}) {
        const Rows far = (input.values + stretch * direction).transpose();
        add_outputs(seen, [&] { return game.runner().forward(input.shape, far); });
        if (!could_be_shares(seen)) return OutputReach::kUnbounded;
      }
    }
    if (was_at_bounds && seen.rows() > rows_before && lie_from_zero_to_one(seen)) return OutputReach::kSaturates;
  }
  return OutputReach::kOpen;
}

}  // namespace

OutputReach reach_of_outputs(const ProbeState& state, const Rows& seen) {
  if (!could_be_shares(seen)) return OutputReach::kUnbounded;
  const bool can_stretch = state.tensor != nullptr && state.game->can_blend();
  return can_stretch ? reach_on_stretched_inputs(state, seen) : reach_on_masks(state, seen);
}

}  // namespace incompat::detail
