#include "orders/effects.hpp"

#include <algorithm>

#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

/// The gradients are taken in batches of kSlopesInBatch, since each is as large as the input.
constexpr Index kSlopesForEffects = 16;
constexpr Index kSlopesInBatch = 4;

/// Effects at both ends get at most the first fraction of the passes that are left, and those at one mask the second.
constexpr double kForBothEnds = 0.1;
constexpr double kForOneMask = 0.4;

/// So many features are tried at a mask, to see whether the output still moves there. It does if their median effect is
/// this many times the rounding.
constexpr Index kPilots = 7;
constexpr double kClearOfRounding = 100;

/// Outputs follow the effects if they never fall by more than this fraction of their range as the effects' sum rises.
constexpr double kMostFall = 0.1;

/// A probability's logit is read as far as double precision allows.
constexpr double kLeastForEffects = 1e-15;

BitRows row_of(Words mask, Index features) {
  BitRows row(1, features);
  std::ranges::copy(mask, row.words(0).begin());
  return row;
}

/// Returns the mask whose output is nearest to the middle of the range, where a rising function is seldom flat.
BitRows middle_mask(const SeenMasks& seen, Index column) {
  const double middle = std::midpoint(seen.lowest(column), seen.highest(column));
  const Index number = std::ranges::min(indices_below(seen.size()), {},
                                        [&](Index i) { return std::abs(seen.output(i, column) - middle); });
  return row_of(seen.mask(number), seen.space().active());
}

/// Returns what each of these features adds to the linked output, with all others as in `context`.
std::optional<Vector> effects_at(SeenMasks& seen, const BitRows& context, const Order& features, Index column,
                                 const std::optional<Link>& link) {
  BitRows kept = context.select(Order(features.size(), 0));
  for (Index row = 0; row < kept.rows(); ++row) {
    kept.words(row)[features[row] / 64] ^= std::uint64_t{1} << (features[row] % 64);
  }
  if (!seen.run(kept)) return std::nullopt;
  const std::uint64_t key = seen.keys().of(context, 0);
  const auto linked = [&](std::uint64_t of_mask) {
    const double output = seen.find_output(of_mask, column).value();
    return link ? link->from_output(output) : output;
  };
  Vector effects(kept.rows());
  for (Index i = 0; i < effects.size(); ++i) {
    effects[i] = (context(0, features[i]) ? -1 : 1) * (linked(key ^ seen.keys().of(features[i])) - linked(key));
  }
  return effects;
}

bool output_moves_at(SeenMasks& seen, const BitRows& context, Index column) {
  Order pilots;
  for (Index i = 0; i < kPilots; ++i) pilots.push_back(i * seen.space().active() / kPilots);
  const std::optional<Vector> effects = effects_at(seen, context, pilots, column, std::nullopt);
  const double rounding = seen.space().rounding(column, std::max(-seen.lowest(column), seen.highest(column)));
  return effects && 2 * (effects->array().abs() > kClearOfRounding * rounding).count() > kPilots;
}

}  // namespace

/// A feature's effect is the integral of its slope as its share goes from 0 to 1. Here each feature goes through the
/// same shares, but from a start of its own. The sum of an additive game then hardly differs between the masks, and
/// scaling each gradient to unit length takes out what is left of a rising function's slope.
std::optional<Vector> effects_by_slopes(SeenMasks& seen, Index column, SearchRandom& random) {
  const Index active = seen.space().active();
  Order starts(active);
  for (Index& start : starts) start = static_cast<Index>(random() % kSlopesForEffects);
  Vector effects = Vector::Zero(active);
  const auto add_slopes = [&](const Rows& kept) {
    const std::optional<Slopes> slopes = seen.slopes(kept, column);
    for (Index row = 0; slopes && row < kept.rows(); ++row) {
      effects += slopes->of_features.row(row).stableNormalized().transpose();
    }
  };
  for (Index first = 0; first < kSlopesForEffects && seen.has_slopes(); first += kSlopesInBatch) {
    add_slopes(Rows::NullaryExpr(kSlopesInBatch, active, [&](Index row, Index feature) {
      return (static_cast<double>((starts[feature] + first + row) % kSlopesForEffects) + 0.5) / kSlopesForEffects;
    }));
  }
  if (effects.isZero(0) && seen.has_slopes()) add_slopes(middle_mask(seen, column).dense());
  return effects.isZero(0) ? std::nullopt : std::optional(effects);
}

/// At an end, the effects of a rising function are in exactly the order of the additive game's. In the middle, those
/// that are added and those that are removed differ by its curvature, so the middle serves only where the ends are
/// flat.
std::optional<Vector> single_effects(SeenMasks& seen, Index column) {
  const Order all = indices_below(seen.space().active());
  const BitRows none(1, seen.space().active());
  const double part_of_budget = static_cast<double>(all.size()) / static_cast<double>(seen.left());
  if (part_of_budget > kForOneMask) return std::nullopt;
  const Link link(seen, column, kLeastForEffects);
  std::vector<BitRows> contexts{none.flipped(), none};
  std::erase_if(contexts, [&](const BitRows& end) { return !output_moves_at(seen, end, column); });
  if (contexts.empty()) contexts.push_back(middle_mask(seen, column));
  if (2 * part_of_budget > kForBothEnds) contexts.resize(1);
  Vector sum = Vector::Zero(seen.space().active());
  for (const BitRows& context : contexts) {
    const std::optional<Vector> effects = effects_at(seen, context, all, column, link);
    if (!effects) return std::nullopt;
    sum += *effects;
  }
  return sum;
}

bool explains_outputs(const Vector& effects, const SeenMasks& seen, Index column) {
  Vector sums(seen.size());
  for (Index i = 0; i < sums.size(); ++i) sums[i] = row_of(seen.mask(i), effects.size()).times(effects)[0];
  double least = seen.highest(column);
  double fall = 0;
  for (const Index number : descending_order(sums)) {
    least = std::min(least, seen.output(number, column));
    fall = std::max(fall, seen.output(number, column) - least);
  }
  return fall <= kMostFall * (seen.highest(column) - seen.lowest(column));
}

Steps steps_by(const Vector& effects, const OrderSpace& space) {
  Steps steps = descending_order(effects);
  steps.insert(steps.begin() + (effects.array() > 0).count(), space.inert(), kInertStep);
  return steps;
}

}  // namespace incompat::detail
