#include "forms/subspace.hpp"

#include <algorithm>

#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

constexpr std::size_t kMostBlocks = 32;

/// D^-1/2 on both sides turns any diagonal into zeros and ones, which makes two blocks at most. The null space lies
/// where the diagonal is zero and nothing was scaled, so the solution of least norm stays that.
class LowRankSolver final : public StructureSolver {
 public:
  explicit LowRankSolver(const StructuredMatrix& parts)
      : inverse_scale_(scale_of(parts.diagonal).cwiseInverse()),
        present_((parts.diagonal.array() > 0).cast<double>()),
        is_touched_((parts.columns.array() != 0).rowwise().any()),
        rounding_(parts.rounding) {
    const StructuredMatrix scaled{.diagonal = present_,
                                  .columns = inverse_scale_.asDiagonal() * parts.columns,
                                  .weights = parts.weights,
                                  .rounding = rounding_};
    const StructuredMatrix* const matrix = &scaled;
    space_ = std::make_unique<Subspace>(Subspace::invariant({&matrix, 1}, Matrix(present_.size(), 0)).value());
    inside_ = space_->restrict(scaled);
    rank_ = inside_->factor().rank() + space_->rank_outside(scaled);
  }

  Vector solve(const Vector& b, double c) const override {
    const Vector scaled = b.cwiseProduct(inverse_scale_);
    const Vector within = space_->project(scaled);
    const Vector outside = part_outside(scaled, within);
    const Vector absent = 1 - present_.array();
    const double tolerance = std::max(1e-10, 64 * rounding_);
    if (outside.cwiseProduct(absent).norm() > tolerance * scaled.cwiseProduct(absent).norm()) refuse_outside_range();
    const Factor& factor = inside_->factor();
    const Vector z = factor.solve_root_transposed(within);
    const double allowed =
        tolerance * scaled.norm() + std::sqrt(inside_->cutoff() * std::clamp(c, 0.0, z.squaredNorm()));
    if ((within - factor.root_transposed_times(z)).norm() > allowed) refuse_outside_range();
    return (space_->lift(factor.solve_root(z)) + outside.cwiseProduct(present_)).cwiseProduct(inverse_scale_);
  }

  std::optional<Index> rank() const override { return rank_; }

 private:
  /// Under a small ridge, what is outside is divided by the ridge. So none of the rounding of the inside may stay in
  /// it, and where it is no more than the rounding of b, it is nothing.
  [[nodiscard]] Vector part_outside(const Vector& scaled, const Vector& within) const {
    Vector outside = scaled - space_->lift(within);
    outside -= space_->lift(space_->project(outside));
    const double noise = 4 * rounding_ * std::sqrt(static_cast<double>(space_->size() + 4));
    // Features that no column touches keep their part whatever its size, since nothing was subtracted from it.
    const Vector touched = is_touched_.select(outside.array(), 0.0);
    if (touched.norm() <= noise * is_touched_.select(scaled.array(), 0.0).matrix().norm()) outside -= touched;
    return outside;
  }

  Vector inverse_scale_;
  Vector present_;
  Eigen::ArrayX<bool> is_touched_;
  double rounding_;
  std::unique_ptr<Subspace> space_;
  std::shared_ptr<const DenseCurvature> inside_;
  Index rank_ = 0;
};

}  // namespace

std::unique_ptr<StructureSolver> low_rank_solver(const StructuredMatrix& parts) {
  return std::make_unique<LowRankSolver>(parts);
}

Subspace::Subspace(Matrix basis) : dimension_(basis.rows()) {
  blocks_.push_back({indices_below(dimension_), std::move(basis)});
}

std::optional<Subspace> Subspace::invariant(std::span<const StructuredMatrix* const> matrices, const Matrix& vectors) {
  if (!std::ranges::all_of(matrices, [](const auto* matrix) { return is_low_rank(*matrix); })) return std::nullopt;
  Subspace space;
  space.dimension_ = vectors.rows();
  for (Index i = 0; i < space.dimension_; ++i) {
    const auto found = std::ranges::find_if(space.blocks_, [&](const Block& block) {
      return std::ranges::all_of(
          matrices, [&](const auto* matrix) { return matrix->diagonal[i] == matrix->diagonal[block.features[0]]; });
    });
    if (found != space.blocks_.end()) {
      found->features.push_back(i);
    } else if (space.blocks_.size() < kMostBlocks) {
      space.blocks_.push_back({{i}, {}});
    } else {
      return std::nullopt;
    }
  }
  Index width = vectors.cols();
  for (const auto* matrix : matrices) width += matrix->columns.cols();
  for (Block& block : space.blocks_) {
    Matrix spanning(std::ssize(block.features), width);
    Index column = 0;
    const auto append = [&](const Matrix& source) {
      for (Index k = 0; k < source.cols(); ++k) spanning.col(column++) = source.col(k)(block.features);
    };
    for (const auto* matrix : matrices) append(matrix->columns);
    append(vectors);
    // Dependent columns only add directions from the rest of the block, which are invariant too.
    const Qr qr(std::move(spanning));
    block.basis = qr.Q(qr.size());
  }
  return space;
}

Index Subspace::size() const {
  Index size = 0;
  for (const Block& block : blocks_) size += block.basis.cols();
  return size;
}

Vector Subspace::project(const Vector& x) const {
  Vector y(size());
  Index at = 0;
  for (const auto& [features, basis] : blocks_) {
    y.segment(at, basis.cols()) = basis.transpose() * Vector(x(features));
    at += basis.cols();
  }
  return y;
}

Vector Subspace::lift(const Vector& y) const {
  Vector x(dimension_);
  Index at = 0;
  for (const auto& [features, basis] : blocks_) {
    x(features) = Vector(basis * y.segment(at, basis.cols()));
    at += basis.cols();
  }
  return x;
}

std::shared_ptr<const DenseCurvature> Subspace::restrict(const StructuredMatrix& A) const {
  const Index width = A.columns.cols();
  Matrix along(width, size());  // columns' B
  Vector diagonal(size());
  Vector bound(size());
  Index at = 0;
  for (const auto& [features, basis] : blocks_) {
    const Matrix share = A.columns(features, Eigen::placeholders::all);
    along.middleCols(at, basis.cols()) = product(share, basis, Transposed::kYes);
    diagonal.segment(at, basis.cols()).setConstant(A.diagonal[features[0]]);
    bound.segment(at, basis.cols())
        .setConstant(A.diagonal[features[0]] + share.colwise().squaredNorm().dot(A.weights.cwiseAbs()));
    at += basis.cols();
  }
  const double rounding = rounding_of_sum(dimension_);
  if ((A.weights.array() < 0).any()) {
    Matrix small = product(along, A.weights.asDiagonal() * along, Transposed::kYes);
    small.diagonal() += diagonal;
    return DenseCurvature::checked(std::move(small), rounding, scale_of(bound));
  }
  Matrix roots = Matrix::Zero(width + (diagonal.isZero(0) ? 0 : size()), size());
  roots.topRows(width) = A.weights.cwiseSqrt().asDiagonal() * along;
  if (roots.rows() > width) roots.bottomRows(size()).diagonal() = diagonal.cwiseSqrt();
  const double cutoff = rows_cutoff(dimension_, size(), std::max(8 * rounding, A.rounding));
  return std::make_shared<DenseCurvature>(factor_rows(roots, scale_of(bound), cutoff).factor);
}

Index Subspace::rank_outside(const StructuredMatrix& A) const {
  Index rank = 0;
  for (const auto& [features, basis] : blocks_) rank += A.diagonal[features[0]] > 0 ? basis.rows() - basis.cols() : 0;
  return rank;
}

}  // namespace incompat::detail
