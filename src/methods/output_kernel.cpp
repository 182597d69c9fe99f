#include "methods/output_kernel.hpp"

#include <Eigen/SparseCore>
#include <algorithm>
#include <numbers>

#include "support/limits.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Outputs that span many kernel widths give L a high rank. Above this rank, the sparse factor is cheaper.
constexpr Index kMaxDenseRank = 64;

Vector kernel_with(const Matrix& outputs, Index draw, Index count, double width) {
  return (-0.5 * ((outputs.topRows(count).rowwise() - outputs.row(draw)) / width).rowwise().squaredNorm().array())
      .exp();
}

/// Returns F with F F' = L by pivoted Cholesky, or nothing if the rank exceeds `max_rank`.
std::optional<Matrix> dense_factor(const Matrix& outputs, double width, Index max_rank) {
  const Index p = outputs.rows();
  Matrix factor(p, 0);
  Vector residual = Vector::Ones(p);
  Index rank = 0;
  for (Index pivot = 0; rank < p && residual.maxCoeff(&pivot) > 1e-13; ++rank) {
    if (rank == max_rank) return std::nullopt;
    if (rank == factor.cols()) {
      require(p * (rank + 16) <= limits::kArrayElements,
              "the output kernel's rank is past {} for {} draws. Use a wider kernel, or fewer draws.", rank, p);
      factor.conservativeResize(Eigen::NoChange, rank + 16);
    }
    const Vector known = factor.row(pivot).head(rank);
    factor.col(rank) =
        (kernel_with(outputs, pivot, p, width) - factor.leftCols(rank) * known) / std::sqrt(residual[pivot]);
    residual -= factor.col(rank).cwiseAbs2();
    residual[pivot] = 0;
  }
  factor.conservativeResize(Eigen::NoChange, rank);
  return factor;
}

class DenseKernel final : public OutputKernel {
 public:
  explicit DenseKernel(Matrix factor) : factor_(std::move(factor)) {
    factor_.rowwise() -= factor_.colwise().mean().eval();
    factor_ /= static_cast<double>(factor_.rows() - 1);
  }

  Vector quadratic_forms(const MatrixView& columns, const Vector& factors) const override {
    constexpr Index kBlock = 2048;  // draws per block, chosen to fit the cache
    Matrix sums = Matrix::Zero(factor_.cols(), columns.cols());
    for (Index first = 0; first < columns.rows(); first += kBlock) {
      const Index count = std::min(kBlock, columns.rows() - first);
      sums += product(factors.segment(first, count).asDiagonal() * factor_.middleRows(first, count),
                      columns.middleRows(first, count), Transposed::kYes);
    }
    return sums.colwise().squaredNorm();
  }

  Vector column(Index draw) const override { return factor_.topRows(draw + 1) * factor_.row(draw).transpose(); }

 private:
  Matrix factor_;  ///< F with F F' = M
};

/// A sparse factor for scalar outputs. The RBF kernel is the integral of a product of two narrower Gaussians, and the
/// trapezoid rule gives it to 13 digits from the 30 nodes nearest to an output. Distant outputs share no node.
class SparseKernel final : public OutputKernel {
 public:
  SparseKernel(Matrix outputs, double width) : outputs_(std::move(outputs)), width_(width) {
    const Index p = outputs_.rows();
    Order sorted = indices_below(p);
    std::ranges::sort(sorted, {}, [&](Index draw) { return outputs_(draw); });
    for (Index first = 0, end = 1; end <= p; ++end) {
      if (end < p && outputs_(sorted[end]) - outputs_(sorted[end - 1]) <= kClusterGap * width_) continue;
      add_cluster(Order(sorted.begin() + first, sorted.begin() + end));
      first = end;
    }
    factor_.resize(nodes_, p);
    factor_.setFromTriplets(entries_.begin(), entries_.end());
    entries_ = {};
    means_ = factor_.transpose() * (factor_ * Vector::Constant(p, 1 / static_cast<double>(p)));
    mean_ = means_.mean();
  }

  Vector quadratic_forms(const MatrixView& columns, const Vector& factors) const override {
    Rows centred = factors.asDiagonal() * columns;
    centred.rowwise() -= centred.colwise().mean().eval();
    const Rows sums = factor_ * centred;
    return sums.colwise().squaredNorm() / divisor();
  }

  Vector column(Index draw) const override {
    const Vector kernel = kernel_with(outputs_, draw, draw + 1, width_);
    return ((kernel - means_.head(draw + 1)).array() + (mean_ - means_[draw])) / divisor();
  }

 private:
  // The gap beyond which the kernel is under 1e-13, and the spacing of the nodes, both in kernel widths.
  static constexpr double kClusterGap = 8;
  static constexpr double kSpacing = 0.4;
  static constexpr Index kNodesEachSide = 15;

  [[nodiscard]] double divisor() const { return std::pow(static_cast<double>(outputs_.rows() - 1), 2); }

  void add_cluster(const Order& draws) {
    if (const auto factor = dense_factor(outputs_(draws, Eigen::placeholders::all), width_, 2 * kNodesEachSide)) {
      for (Index i = 0; i < factor->rows(); ++i) {
        for (Index k = 0; k < factor->cols(); ++k) entries_.emplace_back(nodes_ + k, draws[i], (*factor)(i, k));
      }
      nodes_ += factor->cols();
      return;
    }
    const double height = std::sqrt(kSpacing * std::sqrt(2 / std::numbers::pi));
    Index below = 0;
    for (const Index draw : draws) {
      const double position = (outputs_(draw) - outputs_(draws.front())) / width_ / kSpacing;
      below = static_cast<Index>(position);
      for (Index k = 1 - kNodesEachSide; k <= kNodesEachSide; ++k) {
        const double distance = kSpacing * (position - static_cast<double>(below + k));
        entries_.emplace_back(nodes_ + kNodesEachSide + below + k, draw, height * std::exp(-distance * distance));
      }
    }
    nodes_ += below + 2 * kNodesEachSide + 1;
  }

  Matrix outputs_;
  double width_;
  std::vector<Eigen::Triplet<double, Index>> entries_;
  Index nodes_ = 0;
  Eigen::SparseMatrix<double, Eigen::RowMajor, Index> factor_;  ///< F with F' F = L
  Vector means_;                                                ///< of L's columns
  double mean_ = 0;
};

}  // namespace

std::unique_ptr<OutputKernel> output_kernel(const Matrix& outputs, double width) {
  std::optional<Matrix> factor = dense_factor(outputs, width, outputs.cols() == 1 ? kMaxDenseRank : outputs.rows());
  if (factor) return std::make_unique<DenseKernel>(std::move(*factor));
  return std::make_unique<SparseKernel>(outputs, width);
}

}  // namespace incompat::detail
