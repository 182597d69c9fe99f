#pragma once

#include <optional>
#include <vector>

#include "forms/curvature.hpp"

namespace incompat::detail {

/// A weighted sum of dense matrices, which can be factored in two ways.
class Stack {
 public:
  void add(const DenseCurvature& part, double weight) { terms_.push_back({&part, weight}); }

  [[nodiscard]] Matrix matrix() const;

  /// By Cholesky, the quick way. Empty where squaring the roots would lose digits, or leave the rank in doubt.
  [[nodiscard]] std::optional<Factor> factor_by_matrix() const;

  /// By QR of the weighted roots, one above the other in the order of adding. The rank is decided unless it is given.
  [[nodiscard]] RowFactor factor_by_roots(std::optional<Index> rank = {}) const;

 private:
  struct Term {
    const DenseCurvature* part;
    double weight;
  };

  [[nodiscard]] Index dimension() const { return terms_.front().part->dimension(); }
  [[nodiscard]] Index largest_rank() const;
  [[nodiscard]] double cutoff() const;
  [[nodiscard]] Vector scale() const;

  std::vector<Term> terms_;
};

}  // namespace incompat::detail
