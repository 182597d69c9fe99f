#include "forms/stack.hpp"

namespace incompat::detail {
namespace {

/// Above this conditioning, working with the matrix keeps ten digits.
constexpr double kSafeConditioning = 1e-5;

}  // namespace

Matrix Stack::matrix() const {
  Matrix sum = terms_[0].weight * terms_[0].part->matrix();
  for (std::size_t i = 1; i < terms_.size(); ++i) sum += terms_[i].weight * terms_[i].part->matrix();
  return sum;
}

Index Stack::largest_rank() const {
  Index rank = 0;
  for (const Term& term : terms_) rank = std::max(rank, term.part->factor().rank());
  return rank;
}

double Stack::cutoff() const {
  double cutoff = 0;
  for (const Term& term : terms_) cutoff = std::max(cutoff, term.part->cutoff());
  return cutoff;
}

Vector Stack::scale() const {
  Vector squares = Vector::Zero(dimension());
  for (const auto& [part, weight] : terms_) {
    squares += weight * (part->diagonal().array() == 0).select(0.0, part->factor().scale().cwiseAbs2());
  }
  return scale_of(squares);
}

std::optional<Factor> Stack::factor_by_matrix() const {
  for (const Term& term : terms_) {
    // A matrix of short floats differs from the square of its root by more than double rounding.
    if (term.part->factor().conditioning() < kSafeConditioning || term.part->cutoff() > 1e-9) return std::nullopt;
  }
  Factor factor = Factor::of_matrix(matrix(), scale(), std::max(cutoff(), matrix_cutoff(dimension(), kFloat64)));
  if (factor.conditioning() < kSafeConditioning || factor.rank() < largest_rank()) return std::nullopt;
  return factor;
}

RowFactor Stack::factor_by_roots(std::optional<Index> rank) const {
  Index height = 0;
  for (const Term& term : terms_) height += term.part->factor().rank();
  Matrix roots(height, dimension());
  Index row = 0;
  for (const auto& [part, weight] : terms_) {
    roots.middleRows(row, part->factor().rank()) = std::sqrt(weight) * part->factor().root();
    row += part->factor().rank();
  }
  return factor_rows(roots, scale(), cutoff(), rank.value_or(largest_rank()), rank.value_or(dimension()));
}

}  // namespace incompat::detail
