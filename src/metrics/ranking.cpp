#include "metrics/ranking.hpp"

#include "metrics/common.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

/// Every subset of a tie is run if it has at most so many features that are not inert.
constexpr Index kMostEnumeratedTies = 6;

/// A tie of all the features gets the larger number of orders. A small one moves the score little, and gets fewer.
constexpr Index kLeastTiedOrders = 2;
constexpr Index kMostTiedOrders = 16;

/// Neighbours in an order whose values tie.
struct Tie {
  Index first;
  Index size;
  Order active;  ///< those of them that are not inert
};

/// The top sets at each size that is read. A size within a tie has several, each with its chance.
class TopSets {
 public:
  TopSets(const Order& order, const Order& sizes) : order_(&order), sizes_(&sizes) {}

  /// The first `known` features of the order, and `more`.
  void add(Index step, double chance, Index known, Order more = {}) {
    sets_.push_back({step, chance, known, std::move(more)});
  }

  /// A subset's chance is that its features, one by one, land among the places taken, and the others outside them.
  void add_every_subset(Index step, const Tie& tie) {
    const Index taken = (*sizes_)[step] - tie.first;
    for (unsigned subset = 0; subset < 1U << tie.active.size(); ++subset) {
      Order more;
      double chance = 1;
      for (Index i = 0; i < std::ssize(tie.active); ++i) {
        const Index free_inside = taken - std::ssize(more);
        const bool is_inside = (subset >> i & 1U) != 0;
        chance *= static_cast<double>(is_inside ? free_inside : tie.size - i - free_inside) /
                  static_cast<double>(tie.size - i);
        if (is_inside) more.push_back(tie.active[i]);
      }
      if (chance > 0) add(step, chance, tie.first, std::move(more));
    }
  }

  /// Rotations of the tie's shuffled order, each with its reverse, which makes the area of an additive model exact.
  void add_some_orders(Index step, const Tie& tie, Index orders) {
    for (Index turn = 0; turn < orders; ++turn) {
      Order more((*sizes_)[step] - tie.first);
      for (Index i = 0; i < std::ssize(more); ++i) {
        const Index place = turn % 2 == 0 ? i : tie.size - 1 - i;
        more[i] = (*order_)[tie.first + (place + turn / 2 * 2 * tie.size / orders) % tie.size];
      }
      add(step, 1 / static_cast<double>(orders), tie.first, std::move(more));
    }
  }

  /// The mean output at each size.
  [[nodiscard]] Vector curve(Probe& probe, const RankingTerms& terms) const {
    BitRows tops(std::ssize(sets_), std::ssize(*order_));
    BitRows known(1, tops.columns());
    for (Index row = 0, filled = 0; row < tops.rows(); ++row) {
      for (; filled < sets_[row].known; ++filled) known.set(0, (*order_)[filled]);
      std::ranges::copy(known.words(0), tops.words(row).begin());
      for (const Index feature : sets_[row].more) tops.set(row, feature);
    }
    const Vector outputs = probe.values(terms.removes ? tops.flipped() : tops, probe.features(), terms.reading);
    Vector curve = Vector::Zero(std::ssize(*sizes_));
    for (Index row = 0; row < tops.rows(); ++row) curve[sets_[row].step] += sets_[row].chance * outputs[row];
    return curve;
  }

 private:
  struct Set {
    Index step;
    double chance;
    Index known;
    Order more;
  };

  const Order* order_;
  const Order* sizes_;
  std::vector<Set> sets_;
};

std::vector<Tie> ties_in(const Order& order, const Vector& attribution, const Order& active) {
  std::vector<Tie> ties;
  for (Index place = 0; place < std::ssize(order); ++place) {
    const Index feature = order[place];
    if (place == 0 || !are_tied(attribution[order[place - 1]], attribution[feature])) ties.push_back({place, 0, {}});
    ++ties.back().size;
    if (std::ranges::binary_search(active, feature)) ties.back().active.push_back(feature);
  }
  return ties;
}

Index orders_for(const Tie& tie, Index features) {
  return std::clamp(2 * (kMostTiedOrders * tie.size / features), kLeastTiedOrders, kMostTiedOrders);
}

}  // namespace

RankingTerms terms_of(const Probe& probe, const ScoreKind& kind, Options& options) {
  RankingTerms terms = kind.terms(probe, options);
  const Index d = probe.features().count();
  require(terms.weights.size() == d + 1 && terms.weights.allFinite(),
          "{} has {} weights. Give a finite one for each size of the top set, from 0 to {}.", kind.about.name,
          terms.weights.size(), d);
  return terms;
}

Score score_of_ranking(Probe& probe, const RankingTerms& terms, const Vector& attribution, std::uint64_t stream) {
  const Index d = attribution.size();
  Order order = Random(stream, 0).permutation(d);
  std::ranges::stable_sort(order, std::greater{}, [&](Index feature) { return attribution[feature]; });
  Order sizes;
  for (Index k = 0; k <= d; ++k) {
    if (terms.weights[k] != 0) sizes.push_back(k);
  }

  const std::vector<Tie> ties = ties_in(order, attribution, probe.active(probe.features()));
  TopSets tops(order, sizes);
  auto tie = ties.begin();
  for (Index step = 0; step < std::ssize(sizes); ++step) {
    const Index k = sizes[step];
    while (tie != ties.end() && tie->first + tie->size <= k) ++tie;
    if (tie == ties.end() || tie->first == k) {
      tops.add(step, 1, k);
    } else if (tie->active.empty()) {
      tops.add(step, 1, tie->first);
    } else if (std::ssize(tie->active) <= kMostEnumeratedTies) {
      tops.add_every_subset(step, *tie);
    } else {
      tops.add_some_orders(step, *tie, orders_for(*tie, d));
    }
  }
  Score score{.fractions = Vector(std::ssize(sizes)), .curve = tops.curve(probe, terms)};
  for (Index step = 0; step < score.fractions.size(); ++step) {
    score.fractions[step] = static_cast<double>(sizes[step]) / static_cast<double>(d);
  }
  score.value = score.curve.dot(terms.weights(sizes));
  score.order = std::move(order);
  return score;
}

}  // namespace incompat::detail
