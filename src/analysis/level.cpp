#include "analysis/level.hpp"

#include <algorithm>

#include "forms/structure.hpp"

namespace incompat::detail {
namespace {

/// A gain is a square, so this share of it is a relative error of 1e-11 in the optimum: about what a solve leaves
/// behind when the true optimum is constant, and so has no pattern.
constexpr double kRoundingOfGain = 1e-22;

/// Without a root, 1' A 1 sums d^2 entries that may cancel, so it is never trusted below this share of the trace.
constexpr double kRoundingOfLevel = 1e-13;

/// A difference that is less than this share of its terms has lost six digits.
constexpr double kCancelled = 1e-6;

/// Summing the pattern's diagonal entry by entry takes a product with A for each, so only so many are summed that way.
constexpr Index kMostResummed = kSmallForm;

/// The trace of the pattern. `along` is A 1.
double trace_without_level(const Curvature& A, const Level& level, const Vector& along) {
  Vector diagonal = A.diagonal() - (along / std::sqrt(level.energy)).cwiseAbs2();
  if (diagonal.sum() > kCancelled * A.trace()) return diagonal.sum();
  // The level holds nearly all of the trace, as when one feature has far larger units than the rest.
  const std::optional<Index> rank = A.rank();
  if (rank == 1) return 0;
  const auto cancelled = (diagonal.array() < kCancelled * A.diagonal().array()).eval();
  if (!rank || cancelled.count() > kMostResummed) {
    return diagonal.sum() > 16 * level.tolerance * A.trace() ? diagonal.sum() : 0;
  }
  // Each entry is also the energy of one feature less its best level, which is a sum of squares.
  for (Index i = 0; i < diagonal.size(); ++i) {
    if (!cancelled[i]) continue;
    Vector lone = Vector::Constant(diagonal.size(), -along[i] / level.energy);
    // This is 1 - along[i] / level, which would cancel.
    lone[i] = (along.head(i).sum() + along.tail(along.size() - i - 1).sum()) / level.energy;
    diagonal[i] = A.energy(lone);
  }
  return diagonal.sum();
}

/// A pattern as |rows phi - targets|^2.
struct PatternRows {
  Matrix rows;
  Vector targets;
};

/// Turns the form's root so that its first row takes all of the level, and drops that row.
PatternRows rows_without_level(const QuadraticForm& form) {
  const Factor& factor = curvature_of(form).dense().factor();
  Matrix root = factor.root();
  const Vector targets = factor.root_times(form.optimum());
  if (level_of(curvature_of(form)).energy == 0) return {root, targets};
  Index heaviest = 0;
  root.colwise().squaredNorm().maxCoeff(&heaviest);
  const Qr turn(root.rowwise().sum());
  for (Index i = 0; i < root.cols(); ++i) root.col(i) = turn.apply(root.col(i), Transposed::kYes);
  Matrix rows = root.bottomRows(root.rows() - 1);
  // Little but rounding may be left of the heaviest feature. The columns sum to 0, so the others give it.
  rows.col(heaviest).setZero();
  rows.col(heaviest) = Vector(-rows.rowwise().sum());
  return {rows, turn.apply(targets, Transposed::kYes).tail(rows.rows())};
}

}  // namespace

std::optional<std::array<QuadraticForm, 2>> formed_patterns(const std::array<QuadraticForm, 2>& forms) {
  if (std::ranges::any_of(forms, [](const QuadraticForm& form) { return pattern_of(form).trace == 0; })) return {};
  const std::array parts{rows_without_level(forms[0]), rows_without_level(forms[1])};
  // Holding a light feature at 0 would leave the heavy ones nearly dependent.
  const auto shares = [](const PatternRows& part) { return Vector(part.rows.colwise().norm().normalized()); };
  Index held = 0;
  shares(parts[0]).cwiseMin(shares(parts[1])).maxCoeff(&held);
  const Index d = forms[0].dimension();
  const auto form_from = [&](const PatternRows& part) {
    Matrix rows(part.rows.rows(), d - 1);
    rows << part.rows.leftCols(held), part.rows.rightCols(d - 1 - held);
    return least_squares_form(rows, part.targets, rows_cutoff(rows.rows(), d, kFloat64));
  };
  return std::array{form_from(parts[0]), form_from(parts[1])};
}

Level level_of(const Curvature& A) {
  const double tolerance = A.structure() == nullptr ? A.cutoff() : std::max(A.cutoff(), kRoundingOfLevel);
  const double energy = A.energy(Vector::Ones(A.dimension()));
  return {.energy = energy > tolerance * A.trace() ? energy : 0, .tolerance = tolerance};
}

Pattern pattern_of(const QuadraticForm& form) {
  const Curvature& A = curvature_of(form);
  const Level level = level_of(A);
  if (level.energy == 0) return {.trace = A.trace(), .gain = form.gain(), .level = level};
  const Vector along = A.apply(Vector::Ones(A.dimension()));
  const double gain = A.energy(form.optimum().array() - along.dot(form.optimum()) / level.energy);
  return {.trace = trace_without_level(A, level, along),
          .gain = gain > kRoundingOfGain * form.gain() ? gain : 0,
          .level = level};
}

}  // namespace incompat::detail
