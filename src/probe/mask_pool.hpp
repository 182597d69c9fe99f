#pragma once

#include <array>
#include <unordered_map>

#include "incompat/forms/bit_rows.hpp"

namespace incompat::detail {

/// What was read from one row of outputs: the model's own number, the probability, the logarithm that was asked for,
/// and whether the target is the likeliest class.
using Readings = std::array<double, 4>;

/// The readings of every mask that has been run at one input, so that no metric, method or score pays for a mask twice.
class MaskPool {
 public:
  /// Masks on more features than this are known only by their keys. They would take much memory, and a search over so
  /// many features works on groups of them.
  static constexpr Index kMostListed = 4096;

  explicit MaskPool(Index features) : features_(features) {}

  [[nodiscard]] bool has(std::uint64_t key) const { return readings_.contains(key); }
  [[nodiscard]] const Readings& at(std::uint64_t key) const { return readings_.at(key); }
  void add(std::uint64_t key, const Readings& readings) { readings_[key] = readings; }

  /// Also keeps the bits of a mask on the game's own features.
  void list(std::span<const std::uint64_t> words) {
    if (features_ <= kMostListed) words_.insert(words_.end(), words.begin(), words.end());
  }

  /// The masks that were listed, in the order in which they were played.
  [[nodiscard]] BitRows masks() const {
    const Index width = BitRows(0, features_).words_per_row();
    BitRows result(std::ssize(words_) / width, features_);
    for (Index row = 0; row < result.rows(); ++row) std::copy_n(&words_[row * width], width, result.words(row).begin());
    return result;
  }

 private:
  Index features_;
  std::unordered_map<std::uint64_t, Readings> readings_;
  std::vector<std::uint64_t> words_;
};

}  // namespace incompat::detail
