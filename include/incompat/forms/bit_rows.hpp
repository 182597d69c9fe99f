// Masks, packed as bits.
//
//     incompat::BitRows masks(2, 100);
//     masks.set(0, 7);
//     masks.set(1, 7);
//     const incompat::Matrix together = masks.gram();  // together(7, 7) is 2
#pragma once

#include <bit>
#include <span>

#include "incompat/types.hpp"

namespace incompat {

/// Rows of zeros and ones, 64 to a word. Column j of a row is bit j % 64 of its word j / 64; spare bits are 0.
class BitRows {
 public:
  BitRows() = default;

  /// All zeros.
  BitRows(Index rows, Index columns);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Index words_per_row() const { return (columns_ + 63) / 64; }

  [[nodiscard]] std::span<const std::uint64_t> words(Index row) const {
    return std::span(words_).subspan(row * words_per_row(), words_per_row());
  }
  [[nodiscard]] std::span<std::uint64_t> words(Index row) {
    return std::span(words_).subspan(row * words_per_row(), words_per_row());
  }

  [[nodiscard]] bool operator()(Index row, Index column) const {
    return ((words(row)[column / 64] >> (column % 64)) & 1U) != 0;
  }
  void set(Index row, Index column) { words(row)[column / 64] |= std::uint64_t{1} << (column % 64); }

  /// Calls visit(column) for each 1 of a row.
  template <class Visit>
  void for_each_one(Index row, const Visit& visit) const {
    Index first = 0;
    for (std::uint64_t word : words(row)) {
      for (; word != 0; word &= word - 1) visit(first + std::countr_zero(word));
      first += 64;
    }
  }

  /// Exchanges the zeros and ones of a row.
  void flip(Index row);
  [[nodiscard]] BitRows flipped() const;

  [[nodiscard]] BitRows select(std::span<const Index> rows) const;
  [[nodiscard]] Rows dense() const;

  /// G x and G' y.
  [[nodiscard]] Vector times(const Vector& x) const;
  [[nodiscard]] Vector transposed_times(const Vector& y) const;

  /// G' G exactly, by population counts with the best vector instructions that the processor has.
  [[nodiscard]] Matrix gram() const;

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<std::uint64_t> words_;
};

}  // namespace incompat
