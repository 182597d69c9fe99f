#include "scores/ranking.hpp"

#include "scores/scoring.hpp"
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
  [[nodiscard]] Vector curve(const RankedGame& game) const {
    BitRows tops(std::ssize(sets_), std::ssize(*order_));
    BitRows known(1, tops.columns());
    for (Index row = 0, filled = 0; row < tops.rows(); ++row) {
      for (; filled < sets_[row].known; ++filled) known.set(0, (*order_)[filled]);
      std::ranges::copy(known.words(0), tops.words(row).begin());
      for (const Index feature : sets_[row].more) tops.set(row, feature);
    }
    const Vector outputs = game.values(game.terms().removes ? tops.flipped() : tops);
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

/// The mean over tied orders of the gains in the top k, without sorting.
double gains_in_top(const Vector& gains, const Vector& values, Index k) {
  if (k == 0 || k == values.size()) return k == 0 ? 0 : gains.sum();
  double least = values.maxCoeff();
  if (k > 1) {
    Vector copy = values;
    std::nth_element(copy.begin(), copy.begin() + k - 1, copy.end(), std::greater{});
    least = copy[k - 1];
  }
  auto places_left = static_cast<double>(k);
  double above = 0;
  double tied = 0;
  double of_tied = 0;
  for (Index i = 0; i < values.size(); ++i) {
    if (are_tied(values[i], least)) {
      tied += 1;
      of_tied += gains[i];
    } else if (values[i] > least) {
      places_left -= 1;
      above += gains[i];
    }
  }
  return above + of_tied * places_left / tied;
}

/// Tied features share their gains alike, which is the mean over their orders.
double additive_score(const RankingTerms& terms, const Vector& values, const Order& sizes) {
  constexpr std::size_t kMostUnsorted = 3;
  const double all = terms.gains.sum();
  const auto earned = [&](Index k, double in_top) {
    return terms.weights[k] * (terms.removes ? all - in_top : in_top);
  };
  double sum = 0;
  if (sizes.size() <= kMostUnsorted) {
    for (const Index k : sizes) sum += earned(k, gains_in_top(terms.gains, values, k));
    return sum;
  }
  std::vector<std::pair<double, double>> ranked;
  for (Index i = 0; i < values.size(); ++i) ranked.emplace_back(values[i], terms.gains[i]);
  std::ranges::sort(ranked, std::greater{}, &std::pair<double, double>::first);
  double in_top = 0;
  for (Index first = 0, end = 1; first < values.size(); first = end++) {
    double of_tie = ranked[first].second;
    for (; end < values.size() && are_tied(ranked[end - 1].first, ranked[end].first); ++end)
      of_tie += ranked[end].second;
    for (Index k = first + 1; k <= end; ++k) sum += earned(k, in_top += of_tie / static_cast<double>(end - first));
  }
  return earned(0, 0) + sum;
}

}  // namespace

double passes_of(const RankingTerms& terms) {
  return terms.gains.size() > 0 ? 0 : static_cast<double>((terms.weights.array() != 0).count() * terms.passes_per_mask);
}

RankedGame::RankedGame(const Probe& probe, const ScoreKind& kind, Options& options)
    : terms_(kind.terms(probe, options)),
      probe_(removing_by(probe, terms_.baseline)),
      has_run_baseline_(&probe_.game() == &probe.game()) {
  if (terms_.cells && terms_.cells->owner() == probe.features().owner() && !terms_.averages) terms_.cells.reset();
  if (terms_.values && terms_.source.empty()) terms_.source = same_for_all_methods(options, nullptr);
  const Index d = cells().count();
  require(terms_.weights.size() == d + 1 && terms_.weights.allFinite(),
          "{} has {} weights. Give a finite one for each size of the top set, from 0 to {}.", kind.about.name,
          terms_.weights.size(), d);
  require((!is_additive() || terms_.gains.size() == d) && terms_.gains.allFinite() && terms_.passes_per_mask > 0,
          "{} has {} gains. Give a finite one for each of the {} features, or none.", kind.about.name,
          terms_.gains.size(), d);
}

std::string RankedGame::key() const {
  std::string key =
      terms_.source + (has_run_baseline_ ? "" : " at " + terms_.baseline) + (terms_.by_size ? " by size" : "");
  if (is_additive()) key += " gains " + hex(hash_bytes(bytes_of(terms_.gains.data(), terms_.gains.size())));
  if (!terms_.cells) return key;
  const std::vector<std::int32_t>& owner = cells().owner();
  return key + (terms_.averages ? " means over " : " sums over ") +
         hex(hash_bytes(bytes_of(owner.data(), owner.size())));
}

Order RankedGame::active() const {
  // An inert feature is held at 0, and so could not be given a place among sizes.
  if (!terms_.values && !is_additive() && !terms_.by_size) return probe_.active(cells());
  Order all(cells().count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Vector RankedGame::seen(const Vector& attribution) const {
  Vector values = terms_.cells ? summed_over(*terms_.cells, probe_, attribution) : attribution;
  if (terms_.averages) values.array() /= cells().sizes().array();
  return terms_.by_size ? values.cwiseAbs() : values;
}

bool RankedGame::can_show_any_order() const {
  if (!terms_.cells) return true;
  const Vector numbers =
      cells().to_entries(Vector::LinSpaced(cells().count(), 1, static_cast<double>(cells().count())));
  return probe_.features().to_entries(probe_.features().mean(numbers)) == numbers;
}

Vector RankedGame::attribution_for(const Vector& of_cells) const {
  const Vector of_each_entry = terms_.averages ? of_cells : of_cells.cwiseQuotient(cells().sizes());
  return terms_.cells || terms_.averages ? probe_.features().sum(cells().to_entries(of_each_entry)) : of_cells;
}

Vector RankedGame::values(const BitRows& kept) const {
  if (is_additive()) return kept.times(terms_.gains);
  if (!terms_.values) return probe_.values(kept, cells(), terms_.reading);
  Vector found = terms_.values(kept);
  require(found.size() == kept.rows(), "a score gave {} values for {} masks. Give one for each.", found.size(),
          kept.rows());
  return found;
}

Matrix RankedGame::readings(const BitRows& kept, const std::vector<Reading>& wanted, bool keep) const {
  if (reads_the_pool()) return probe_.readings(kept, wanted, keep);
  if (terms_.values || is_additive()) return values(kept).replicate(1, std::ssize(wanted));
  Matrix found(kept.rows(), std::ssize(wanted));
  for (Index i = 0; i < found.cols(); ++i) found.col(i) = probe_.values(kept, cells(), wanted[i]);
  return found;
}

double RankedGame::rounding(Reading reading) const { return is_additive() ? 0 : probe_.rounding(reading); }

BitRows RankedGame::masks_run() const { return reads_the_pool() ? probe_.masks_run() : BitRows(0, cells().count()); }

Score RankedGame::score(const Vector& attribution, std::uint64_t stream) const {
  const Vector ranked = seen(attribution);
  const Index d = ranked.size();
  Order sizes;
  for (Index k = 0; k <= d; ++k) {
    if (terms_.weights[k] != 0) sizes.push_back(k);
  }
  if (is_additive()) return {.value = additive_score(terms_, ranked, sizes)};

  Order order = falling_order(ranked, stream);
  const std::vector<Tie> ties = ties_in(order, ranked, active());
  TopSets tops(order, sizes);
  auto tie = ties.begin();
  for (Index step = 0; step < std::ssize(sizes); ++step) {
    const Index k = sizes[step];
    while (tie != ties.end() && tie->first + tie->size <= k) ++tie;
    if (terms_.breaks_ties || tie == ties.end() || tie->first == k) {
      tops.add(step, 1, k);
    } else if (tie->active.empty()) {
      tops.add(step, 1, tie->first);
    } else if (std::ssize(tie->active) <= kMostEnumeratedTies) {
      tops.add_every_subset(step, *tie);
    } else {
      tops.add_some_orders(step, *tie, orders_for(*tie, d));
    }
  }
  Score score{.fractions = Vector(std::ssize(sizes)), .curve = tops.curve(*this)};
  for (Index step = 0; step < score.fractions.size(); ++step) {
    score.fractions[step] = static_cast<double>(sizes[step]) / static_cast<double>(d);
  }
  score.value = score.curve.dot(terms_.weights(sizes));
  score.order = std::move(order);
  return score;
}

}  // namespace incompat::detail
