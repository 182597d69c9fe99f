/// Sets of active features with their outputs, and the best order that passes through these sets alone.
#pragma once

#include <unordered_map>

#include "orders/space.hpp"

namespace incompat::detail {

/// A set's key is the exclusive or of its members', so that a neighbour's or the complement's takes one step.
class SetKeys {
 public:
  explicit SetKeys(Index features);

  [[nodiscard]] std::uint64_t of(Index feature) const { return keys_[feature]; }
  [[nodiscard]] std::uint64_t of(const BitRows& sets, Index row) const;
  [[nodiscard]] std::uint64_t of_all() const { return all_; }

 private:
  std::vector<std::uint64_t> keys_;
  std::uint64_t all_ = 0;
};

/// Each node is a possible top set. It is linked to the supersets that one step of a curve can reach.
class SetGraph {
 public:
  /// The space must outlive this.
  explicit SetGraph(const OrderSpace& space);

  /// Records what a score reads when this is the top set.
  void add(Words top, std::uint64_t key, std::size_t score, double output);

  /// Returns the best order for a goal, or nothing if no order has all the outputs that the goal reads.
  [[nodiscard]] std::optional<Steps> best_path(const Goal& goal) const;

  [[nodiscard]] std::optional<double> score_of(const Steps& steps, std::size_t score, const SetKeys& keys) const;

 private:
  struct Node {
    Index size;

    /// `next` has the supersets with one feature more, and `further` the larger ones. They are kept apart because a
    /// curve with long steps links nearly all sets, while most goals need only `next`.
    std::vector<int> next{};
    std::vector<int> further{};
  };

  /// A node that can be the top set at some position, with the best way there.
  struct Visit {
    int node;
    int from;  ///< among the visits of the position before
    double value;
  };

  [[nodiscard]] Words words_of(int node) const { return std::span(words_).subspan(node * width_, width_); }
  [[nodiscard]] double output_at(int node, std::size_t score) const { return outputs_[node * scores_ + score]; }
  [[nodiscard]] bool is_within(int node, int other) const;
  void link(int node, int superset);
  int node_for(Words top, std::uint64_t key);

  [[nodiscard]] Vector gains_of(const Guide& guide) const;
  [[nodiscard]] double reward_of(const Guide& guide, const Vector& gains, int node, int next) const;
  [[nodiscard]] bool weighs_all_steps_alike(const std::vector<std::size_t>& scores) const;
  [[nodiscard]] std::optional<Steps> best_path_with_one_run(const Goal& goal) const;
  [[nodiscard]] Steps trace_back(const std::vector<std::vector<Visit>>& visits, const Order& positions) const;

  const OrderSpace* space_;
  std::size_t width_;   ///< of a set, in words
  std::size_t scores_;  ///< the number of scores
  Index reach_ = 1;     ///< the most features that one step of any curve moves
  std::vector<Node> nodes_;
  std::vector<std::uint64_t> words_;
  std::vector<double> outputs_;  ///< for each node and score; NaN where it is not known
  std::vector<std::vector<int>> by_size_;
  std::unordered_map<std::uint64_t, int> by_key_;
};

/// Returns the sizes of the top set at which any of these scores reads an output, and both ends.
[[nodiscard]] Order positions_read(const OrderSpace& space, const std::vector<std::size_t>& scores);

}  // namespace incompat::detail
