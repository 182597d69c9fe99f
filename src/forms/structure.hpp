#pragma once

#include "forms/curvature.hpp"
#include "incompat/forms/structured_form.hpp"

namespace incompat::detail {

/// Up to this many features, dense algebra is instant, and is used where it says more: every mode, and the rank.
inline constexpr Index kSmallForm = 512;

/// The relative rounding of a sum, which grows with its length.
[[nodiscard]] double rounding_of_sum(Index terms);

/// Checks the parts, and fills in those that are empty: afterwards `diagonal` has d entries, `columns` d rows, and
/// `weights` one entry for each column.
[[nodiscard]] std::shared_ptr<const Curvature> structured_curvature(StructuredMatrix parts, Index dimension);

/// sum += weight * parts, for parts that structured_curvature has filled in.
void add_to(StructuredMatrix& sum, const StructuredMatrix& parts, double weight);

[[nodiscard]] Vector multiply(const StructuredMatrix& parts, const Vector& x);

/// Whether the matrix is diagonal plus low rank, with no other part.
[[nodiscard]] bool is_low_rank(const StructuredMatrix& parts);

/// basis' A basis, from products with A.
[[nodiscard]] std::shared_ptr<const DenseCurvature> restricted_matrix(const Curvature& A, const Matrix& basis,
                                                                      const Vector& scale);

/// The form of the attributions that are 0 outside these features, in their coordinates.
[[nodiscard]] QuadraticForm on_features(const QuadraticForm& form, const Order& features);

/// Solves with one structured matrix, as Curvature::solve does.
class StructureSolver {
 public:
  StructureSolver() = default;
  StructureSolver(const StructureSolver&) = delete;
  StructureSolver& operator=(const StructureSolver&) = delete;
  virtual ~StructureSolver() = default;

  [[nodiscard]] virtual Vector solve(const Vector& b, double c) const = 0;
  [[nodiscard]] virtual std::optional<Index> rank() const = 0;
};

/// The parts must outlive the solver.
[[nodiscard]] std::unique_ptr<StructureSolver> low_rank_solver(const StructuredMatrix& parts);
[[nodiscard]] std::unique_ptr<StructureSolver> iterative_solver(const StructuredMatrix& parts, const Vector& diagonal);

}  // namespace incompat::detail
