#include "games/road.hpp"

#include <Eigen/SparseCholesky>
#include <array>

#include "inputs/geometry.hpp"
#include "sampling/random.hpp"
#include "support/fork.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

using Sparse = Eigen::SparseMatrix<double>;

constexpr int kKept = -1;

/// Nested dissection stops at blocks of this many pixels, which are not worth dividing.
constexpr Index kLeastBlock = 4;

/// Linear imputation: each removed pixel is the weighted mean of its eight neighbours, with 1/6 for those that share an
/// edge and 1/12 for the others, as far as they lie in the image.
///
/// The matrix is a graph's Laplacian on the removed pixels. It is positive definite unless those are the whole image,
/// and it is the same for every channel, so one sparse Cholesky factor serves them all.
class Imputation {
 public:
  Imputation(Index height, Index width);

  /// Overwrites the removed pixels of `planes`, which has a channel in each row. With none left, each channel takes its
  /// mean.
  void fill(const std::vector<bool>& is_removed, Rows& planes) const;

 private:
  void dissect(Index top, Index left, Index rows, Index columns);

  struct Neighbour {
    int pixel;
    int weight;  ///< twelve times the definition's; 0 for a place outside the image
  };

  Index width_;

  /// The pixels in an order that keeps the factor sparse. It does so for any subset, and so is found only once.
  std::vector<int> order_;

  /// Each pixel's neighbours are in `order_` too, so that a column of the matrix needs no sorting.
  std::vector<std::array<Neighbour, 8>> neighbours_;
};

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

/// Its parts are those of a game with a zero baseline, which is what blends take.
class RoadGame final : public TensorGame {
 public:
  RoadGame(Parts parts, std::shared_ptr<const Imputation> imputation, double noise, std::uint64_t stream)
      : TensorGame(std::move(parts)), imputation_(std::move(imputation)), noise_(noise), stream_(stream) {}

  const Vector& live_entries() const override { return ones_; }
  bool removes_to_background() const override { return false; }

  Outputs play(const BitRows& kept) override {
    return runner().forward(input().shape, filled(partition(), kept, 0, kept.rows()));
  }

  void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) override {
    for (Index first = 0; first < kept.rows(); first += batch) {
      sink(runner().forward(input().shape, filled(features, kept, first, std::min(batch, kept.rows() - first))));
    }
  }

  std::shared_ptr<TensorGame> rebuilt(Parts parts) const override {
    return std::make_shared<RoadGame>(std::move(parts), imputation_, noise_, stream_);
  }

 private:
  [[nodiscard]] Rows filled(const Features& features, const BitRows& kept, Index first, Index count) const {
    const Geometry geometry(input());
    const Rows whole = geometry.planes(input().values);
    Rows inputs(count, geometry.entries());
    const BlasScope safe_after_fork;
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (Index i = 0; i < count; ++i) {
      // A pixel is removed in all of its channels if any of them is removed.
      std::vector<bool> is_removed(geometry.pixels());
      for (Index channel = 0; channel < geometry.channels; ++channel) {
        for (Index pixel = 0; pixel < geometry.pixels(); ++pixel) {
          if (!kept(first + i, features.owner()[geometry.entry_of(channel, pixel)])) is_removed[pixel] = true;
        }
      }
      Rows planes = whole;
      imputation_->fill(is_removed, planes);
      if (noise_ > 0) add_noise(is_removed, planes);
      inputs.row(i) = geometry.from_planes(planes);
    }
    return inputs;
  }

  void add_noise(const std::vector<bool>& is_removed, Rows& planes) const {
    std::vector<std::int32_t> removed;
    for (std::int32_t pixel = 0; pixel < planes.cols(); ++pixel) {
      if (is_removed[pixel]) removed.push_back(pixel);
    }
    const Index count = std::ssize(removed);
    Random random(hash_bytes(bytes_of(removed.data(), removed.size()), stream_), 0);
    planes(Eigen::placeholders::all, removed) +=
        noise_ * random.normals(planes.rows() * count).reshaped(planes.rows(), count);
  }

  Vector ones_ = Vector::Ones(input().values.size());
  std::shared_ptr<const Imputation> imputation_;
  double noise_;
  std::uint64_t stream_;
};

}  // namespace

bool can_be_imputed(const Input& input) {
  const Geometry geometry(input);
  return !geometry.is_volume && geometry.height > 1 && geometry.width > 1 && input.discrete.empty() &&
         !input.values.hasNaN();
}

std::shared_ptr<TensorGame> road_game(const TensorGame& on_zero, double noise, std::uint64_t seed) {
  require(can_be_imputed(on_zero.input()),
          "ROAD fills in the pixels of an image, and this input of shape {} is not one. Use another [[baseline]].",
          shape_text(on_zero.input().shape));
  const Geometry geometry(on_zero.input());
  const std::uint64_t stream = hash_bytes("road", hash_bytes(on_zero.identity(), seed));
  return std::make_shared<RoadGame>(on_zero.parts(), std::make_shared<Imputation>(geometry.height, geometry.width),
                                    noise, stream);
}

}  // namespace incompat::detail
