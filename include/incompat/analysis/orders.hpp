// The best order of the features, for scores that depend on an attribution's ranking alone.
//
// With S_k the k highest features, such a score is a sum over k of weights[k] * v(S_k), or of v(all but S_k). The best
// order is then a best path from the empty set to the full one. When every mask fits the budget, dynamic programming
// finds it in O(a 2^a) for a features that are not inert. Otherwise a search keeps every mask that it runs, and
// answers with the best path through those.
//
//     const incompat::Vector steps = incompat::Vector::Constant(4, 0.25);  // for the sizes 0 to 3
//     const incompat::BestOrders found = incompat::best_orders(
//         {.features = 3,
//          .outputs = [](const incompat::BitRows& kept) { return kept.times(incompat::Vector{{1.0, 3.0, 2.0}}); },
//          .scores = {{.weights = steps}, {.weights = steps, .removes = true, .higher_is_better = false}}});
//     const std::vector<incompat::Index> order = found.scores[0].order;  // 1, 2, 0
//     const double joint_share = found.pairs[0].joint_share.value();     // 1: one order is best for both
#pragma once

#include <functional>

#include "incompat/analysis/finding.hpp"

namespace incompat {

/// How a best is known.
enum class Certainty : std::uint8_t {
  kExact,      ///< every mask was run, or none is needed: no attribution does better
  kEstimated,  ///< in closed form on sampled draws: the same, with an interval
  kFound,      ///< by search: this attribution exists, and a better one may
};

/// "exact", "estimated" or "found".
[[nodiscard]] std::string to_string(Certainty certainty);

struct OrderScore {
  Vector weights;        ///< one for each size of the top set, from 0 to the number of features
  bool removes = false;  ///< the top set is removed, and the rest is kept
  bool higher_is_better = true;
  Index output = 0;  ///< the column of the outputs that it reads
};

struct OrderProblem {
  Index features = 0;

  /// One row for each mask, in which a 1 keeps a feature. No mask is asked for twice.
  std::function<Matrix(const BitRows& kept)> outputs;
  std::vector<OrderScore> scores;

  /// Features that change no output. They still take up steps.
  std::vector<Index> inert{};

  /// The size of the rounding error in a column's outputs so far. A score that moves by no more has no signal.
  std::function<double(Index column)> rounding{};
};

struct OrderOptions {
  /// The most masks to ask for, those that estimate the floors included. When empty all are run, for up to 24 features
  /// that are not inert.
  std::optional<Index> passes = 2048;

  /// Orders for a search to start from, the most important feature first.
  std::vector<std::vector<Index>> starts{};

  /// Masks that cost nothing, since the caller has their outputs already. A search reads them all.
  BitRows known{};

  /// Past 64 features that are not inert, a search moves groups of them first, and this gives each feature's group.
  /// When it is empty and there are more than 2,048, neighbours in the best starting order are grouped.
  std::vector<Index> groups{};
  std::uint64_t seed = 0;

  /// From 0 to 1: how much arithmetic a search spends to choose its masks well. At 1 it is some seconds, which pays for
  /// a slow model.
  double effort = 0;
};

struct OrderCeiling {
  Estimate floor{};  ///< the mean over all orders; the interval has no width unless it was sampled
  double best = 0;
  std::vector<Index> order{};  ///< reaches the best
  bool has_signal = true;      ///< whether the best is clear of the floor
  bool is_flat = false;        ///< whether they are equal but for rounding
};

/// An order with its two scores.
struct OrderPoint {
  std::array<double, 2> scores{};
  std::vector<Index> order{};
};

/// An order's *share* of a score is (score - floor) / (best - floor).
struct OrderPair {
  std::size_t first = 0;  ///< positions among the scores
  std::size_t second = 0;

  /// The largest mean of the two shares that one order has, and that order. Empty unless both scores have a signal.
  std::optional<double> joint_share{};
  std::vector<Index> order{};

  /// The corners of the best trade-offs, from the best for the second score to the best for the first.
  std::vector<OrderPoint> frontier{};
};

struct BestOrders {
  Certainty certainty = Certainty::kExact;
  Index passes = 0;  ///< the passes that were spent
  Index groups = 0;  ///< how many groups the search moved first; 0 if it moved only single features
  std::vector<OrderCeiling> scores{};
  std::vector<OrderPair> pairs{};

  /// The joint share of all the scores together, and the order that has it.
  std::optional<double> joint_share{};
  std::vector<Index> order{};
};

/// Throws InvalidInput if the passes do not suffice for one order on every score.
[[nodiscard]] BestOrders best_orders(const OrderProblem& problem, const OrderOptions& options = {});

}  // namespace incompat
