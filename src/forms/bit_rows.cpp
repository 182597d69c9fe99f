#include "incompat/forms/bit_rows.hpp"

#include <algorithm>

#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat {

BitRows::BitRows(Index rows, Index columns) : rows_(rows), columns_(columns) {
  detail::require(
      rows >= 0 && columns >= 0 &&
          static_cast<double>(rows) * static_cast<double>(columns) <= static_cast<double>(limits::kMaskBits),
      "{} masks of {} features are past the limit of {} bits. Use fewer draws or features.", rows, columns,
      limits::kMaskBits);
  words_.resize(rows * words_per_row());
}

void BitRows::flip(Index row) {
  for (std::uint64_t& word : words(row)) word = ~word;
  if (columns_ % 64 != 0) words(row).back() &= (std::uint64_t{1} << (columns_ % 64)) - 1;
}

BitRows BitRows::flipped() const {
  BitRows result = *this;
  for (Index row = 0; row < rows_; ++row) result.flip(row);
  return result;
}

BitRows BitRows::select(std::span<const Index> rows) const {
  BitRows result(std::ssize(rows), columns_);
  for (Index i = 0; i < result.rows_; ++i) std::ranges::copy(words(rows[i]), result.words(i).begin());
  return result;
}

Rows BitRows::dense() const {
  Rows result = Rows::Zero(rows_, columns_);
  for (Index row = 0; row < rows_; ++row) for_each_one(row, [&](Index column) { result(row, column) = 1; });
  return result;
}

Vector BitRows::times(const Vector& x) const {
  detail::require(x.size() == columns_, "{} values cannot multiply masks of {} features.", x.size(), columns_);
  Vector result = Vector::Zero(rows_);
  for (Index row = 0; row < rows_; ++row) for_each_one(row, [&](Index column) { result[row] += x[column]; });
  return result;
}

Vector BitRows::transposed_times(const Vector& y) const {
  detail::require(y.size() == rows_, "there are {} targets for {} masks. Give one for each.", y.size(), rows_);
  Vector result = Vector::Zero(columns_);
  for (Index row = 0; row < rows_; ++row) for_each_one(row, [&](Index column) { result[column] += y[row]; });
  return result;
}

}  // namespace incompat
