#pragma once

#include <span>

#include "forms/structure.hpp"

namespace incompat::detail {

/// A subspace with an orthonormal basis B, made of blocks that each cover a set of features.
class Subspace {
 public:
  explicit Subspace(Matrix basis);

  /// A small subspace that holds the columns of `vectors`, and that every one of the diagonal-plus-low-rank matrices
  /// maps into itself. Features on which all the diagonals agree form a block, spanned by its share of the vectors
  /// and of the low-rank columns; on the rest of a block each matrix is a multiple of the identity. Empty when the
  /// diagonals take too many values for that to be small.
  [[nodiscard]] static std::optional<Subspace> invariant(std::span<const StructuredMatrix* const> matrices,
                                                         const Matrix& vectors);

  [[nodiscard]] Index size() const;

  /// B' x and B y.
  [[nodiscard]] Vector project(const Vector& x) const;
  [[nodiscard]] Vector lift(const Vector& y) const;

  /// B' A B, for one of the matrices that made this subspace invariant.
  [[nodiscard]] std::shared_ptr<const DenseCurvature> restrict(const StructuredMatrix& A) const;

  /// Returns the rank on the orthogonal complement, for one of the matrices that made this subspace invariant.
  [[nodiscard]] Index rank_outside(const StructuredMatrix& A) const;

 private:
  struct Block {
    Order features;
    Matrix basis;
  };

  Subspace() = default;

  std::vector<Block> blocks_;
  Index dimension_ = 0;
};

}  // namespace incompat::detail
