/// Every mask that a search has seen, with its outputs, and the search's budget. All of its goals use the same masks.
#pragma once

#include "orders/graph.hpp"

namespace incompat::detail {

class SeenMasks {
 public:
  /// The space must outlive this object, which starts with no mask.
  SeenMasks(const OrderSpace& space, Index budget);

  [[nodiscard]] const OrderSpace& space() const { return *space_; }
  [[nodiscard]] const SetKeys& keys() const { return keys_; }
  [[nodiscard]] const SetGraph& graph() const { return graph_; }

  [[nodiscard]] Index spent() const { return spent_; }
  [[nodiscard]] Index left() const { return budget_ - spent_; }

  /// Counts passes that were spent elsewhere.
  void charge(Index passes) { spent_ += passes; }

  /// Runs the masks that are new, if they all fit the budget. Returns how many those were.
  std::optional<Index> run(const BitRows& kept);

  /// Adds masks whose outputs the caller has already, and so charges nothing for them.
  void adopt(const BitRows& kept) { add(new_among(kept)); }

  /// Returns the masks at which these scores read an order.
  [[nodiscard]] BitRows masks_of(const Steps& steps, const std::vector<std::size_t>& scores) const;

  /// The masks are numbered from 0, in the order in which they came.
  [[nodiscard]] Index size() const { return std::ssize(by_key_); }
  [[nodiscard]] Words mask(Index number) const { return std::span(words_).subspan(number * width_, width_); }
  [[nodiscard]] double output(Index number, Index column) const {
    return outputs_[number * space_->columns() + column];
  }

  /// Returns an output of the mask with this key, or nothing if that mask has not been seen.
  [[nodiscard]] std::optional<double> find_output(std::uint64_t key, Index column) const;

  /// These return the least and the largest output of a column.
  [[nodiscard]] double lowest(Index column) const { return lowest_[column]; }
  [[nodiscard]] double highest(Index column) const { return highest_[column]; }

 private:
  [[nodiscard]] BitRows new_among(const BitRows& kept) const;
  void add(const BitRows& fresh);

  const OrderSpace* space_;
  SetKeys keys_;
  SetGraph graph_;
  Index budget_;
  Index spent_ = 0;
  Index width_;
  std::vector<std::uint64_t> words_;
  std::vector<double> outputs_;
  std::unordered_map<std::uint64_t, Index> by_key_;
  Vector lowest_;
  Vector highest_;
};

/// Runs random sets of each size, at most `passes` of them, and returns each score's mean over all orders.
[[nodiscard]] std::vector<Estimate> sample_floors(SeenMasks& seen, Index passes, SearchRandom& random);

}  // namespace incompat::detail
