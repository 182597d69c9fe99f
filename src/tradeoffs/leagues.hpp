/// All the leagues of one input, and how they share the search's passes.
#pragma once

#include <deque>

#include "study/measurements.hpp"
#include "tradeoffs/league.hpp"

namespace incompat::detail {

class Leagues {
 public:
  Leagues() = default;

  /// An enumeration may take all of the search's passes. Searches leave `kept_back` of them.
  Leagues(Probe& probe, const std::vector<League::Member>& members, const Search& search, Index kept_back);

  /// The league in which a score's own best is sought.
  [[nodiscard]] const League& own(std::size_t axis) const;

  /// One that has all of these scores, or null.
  [[nodiscard]] const League* of_all(const Axes& axes) const;

  /// The one that reads the model as the run does, or null.
  [[nodiscard]] const League* plain() const;

  [[nodiscard]] Index passes() const;

  /// Hands a search the masks that a method's score has run.
  void adopt(const Order& order, std::size_t axis);

  /// The side goals are the plain league's. Returns what the user should be told.
  std::vector<Remark> solve(const std::vector<Goal>& side_goals);

 private:
  std::deque<League> apart_;

  /// Where every mask can be run, the leagues on the run's features are also solved as one, for their exact trade-offs.
  std::optional<League> together_;
  Index budget_ = 0;
};

}  // namespace incompat::detail
