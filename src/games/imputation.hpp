/// Linear imputation: each removed pixel is the weighted mean of its eight neighbours, with 1/6 for those that share an
/// edge and 1/12 for the others, as far as they lie in the image.
///
/// The matrix is a graph's Laplacian on the removed pixels. It is positive definite unless those are the whole image,
/// and it is the same for every channel, so one sparse Cholesky factor serves them all.
#pragma once

#include <array>

#include "incompat/types.hpp"

namespace incompat::detail {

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

}  // namespace incompat::detail
