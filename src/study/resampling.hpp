/// The bootstrap over a data set's inputs. It is seeded, so the same number of inputs always gets the same resamples.
#pragma once

#include <unordered_map>

#include "incompat/study/summary.hpp"

namespace incompat::detail {

class Resampling {
 public:
  /// Keeps a byte for each input and resample.
  explicit Resampling(Index inputs);

  /// `by_input` has a row for each input. Returns each column's sum in the first row, and its sum over a resample in
  /// each of the others. A column that was summed lately costs nothing, since every pair of scores asks for the same.
  [[nodiscard]] Matrix sums(const Matrix& by_input);

 private:
  [[nodiscard]] Matrix new_sums(const Matrix& by_input) const;

  Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic> counts_;  ///< a column for each input
  std::unordered_map<std::size_t, Vector> known_;                       ///< by the column's hash
};

/// The statistics of a share over `count` inputs. `resampled` is its value and then that in each resample, where NaN is
/// skipped. `own` has the shares of the inputs that have one, and gives the median and the quartiles.
[[nodiscard]] Statistics resampled_statistics(const Vector& resampled, std::vector<double> own, Index count);

}  // namespace incompat::detail
