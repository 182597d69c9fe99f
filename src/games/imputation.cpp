#include "games/imputation.hpp"

#include <Eigen/SparseCholesky>

namespace incompat::detail {
namespace {

using Sparse = Eigen::SparseMatrix<double>;

constexpr int kKept = -1;

/// Nested dissection stops at blocks of this many pixels, which are not worth dividing.
constexpr Index kLeastBlock = 4;

}  // namespace

Imputation::Imputation(Index height, Index width) : width_(width), neighbours_(height * width) {
  dissect(0, 0, height, width);
  std::vector<std::size_t> listed(order_.size());
  for (const int pixel : order_) {
    const auto [y, x] = std::ldiv(pixel, width);
    for (Index row = std::max<Index>(0, y - 1); row <= std::min(height - 1, y + 1); ++row) {
      for (Index column = std::max<Index>(0, x - 1); column <= std::min(width - 1, x + 1); ++column) {
        const Index other = row * width + column;
        if (other != pixel) neighbours_[other].at(listed[other]++) = {pixel, row == y || column == x ? 2 : 1};
      }
    }
  }
}

/// Orders a block's pixels by nested dissection: two halves that do not touch, and then the line between them.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the pixels
void Imputation::dissect(Index top, Index left, Index rows, Index columns) {
  const auto add = [&](Index first_row, Index first_column, Index height, Index width) {
    for (Index y = first_row; y < first_row + height; ++y) {
      for (Index x = first_column; x < first_column + width; ++x) order_.push_back(static_cast<int>(y * width_ + x));
    }
  };
  if (rows * columns <= kLeastBlock) {
    add(top, left, rows, columns);
  } else if (rows > columns) {
    dissect(top, left, rows / 2, columns);
    dissect(top + rows / 2 + 1, left, (rows - 1) / 2, columns);
    add(top + rows / 2, left, 1, columns);
  } else {
    dissect(top, left, rows, columns / 2);
    dissect(top, left + columns / 2 + 1, rows, (columns - 1) / 2);
    add(top, left + columns / 2, rows, 1);
  }
}

void Imputation::fill(const std::vector<bool>& is_removed, Rows& planes) const {
  std::vector<int> removed;
  removed.reserve(order_.size());
  std::vector<int> unknown_of(order_.size(), kKept);
  for (const int pixel : order_) {
    if (!is_removed[pixel]) continue;
    unknown_of[pixel] = static_cast<int>(removed.size());
    removed.push_back(pixel);
  }
  if (removed.empty()) return;
  if (removed.size() == order_.size()) {
    planes.colwise() = planes.rowwise().mean().eval();
    return;
  }

  // The upper triangle, a column at a time.
  const Index count = std::ssize(removed);
  Sparse laplacian(count, count);
  laplacian.reserve(5 * count);
  Matrix pulls = Matrix::Zero(count, planes.rows());
  for (int unknown = 0; unknown < count; ++unknown) {
    double total = 0;
    laplacian.startVec(unknown);
    for (const auto [pixel, weight] : neighbours_[removed[unknown]]) {
      if (weight == 0) break;
      total += weight;
      const int other = unknown_of[pixel];
      if (other == kKept) {
        for (Index channel = 0; channel < planes.rows(); ++channel)
          pulls(unknown, channel) += weight * planes(channel, pixel);
      } else if (other < unknown) {
        laplacian.insertBack(other, unknown) = -weight;
      }
    }
    laplacian.insertBack(unknown, unknown) = total;
  }
  laplacian.finalize();

  const Eigen::SimplicialLDLT<Sparse, Eigen::Upper, Eigen::NaturalOrdering<int>> factor(laplacian);
  const Matrix filled = factor.solve(pulls);
  planes(Eigen::placeholders::all, removed) = filled.transpose();
}

}  // namespace incompat::detail
