#include "orders/graph.hpp"

#include <algorithm>
#include <bit>

namespace incompat::detail {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// The first two nodes.
constexpr int kEmptySet = 0;
constexpr int kFullSet = 1;

/// Calls visit(feature) for each feature that is in `set` and not in `subset`.
template <class Visit>
void for_each_added(Words subset, Words set, const Visit& visit) {
  for (std::size_t w = 0; w < set.size(); ++w) {
    for (std::uint64_t word = set[w] & ~subset[w]; word != 0; word &= word - 1) {
      visit(static_cast<Index>(64 * w) + std::countr_zero(word));
    }
  }
}

}  // namespace

SetKeys::SetKeys(Index features) : keys_(features) {
  std::ranges::generate(keys_, SearchRandom(0));
  for (const std::uint64_t key : keys_) all_ ^= key;
}

std::uint64_t SetKeys::of(const BitRows& sets, Index row) const {
  std::uint64_t key = 0;
  sets.for_each_one(row, [&](Index feature) { key ^= keys_[feature]; });
  return key;
}

Order positions_read(const OrderSpace& space, const std::vector<std::size_t>& scores) {
  Order positions;
  for (Index k = 0; k <= space.features(); ++k) {
    const auto reads = [&](std::size_t score) { return space.scores()[score].weights[k] != 0; };
    if (k == 0 || k == space.features() || std::ranges::any_of(scores, reads)) positions.push_back(k);
  }
  return positions;
}

SetGraph::SetGraph(const OrderSpace& space)
    : space_(&space), width_((space.active() + 63) / 64), scores_(space.scores().size()), by_size_(space.active() + 1) {
  for (std::size_t score = 0; score < scores_; ++score) {
    const Order positions = positions_read(space, {score});
    // The last step ends at the full set, which needs no link.
    for (std::size_t i = 1; i + 1 < positions.size(); ++i) reach_ = std::max(reach_, positions[i] - positions[i - 1]);
  }
  const BitRows ends = space.ends();
  node_for(ends.words(kEmptySet), 0);
  node_for(ends.words(kFullSet), SetKeys(space.active()).of_all());
}

bool SetGraph::is_within(int node, int other) const {
  const Words inner = words_of(node);
  const Words outer = words_of(other);
  for (std::size_t w = 0; w < width_; ++w) {
    if ((inner[w] & ~outer[w]) != 0) return false;
  }
  return true;
}

void SetGraph::link(int node, int superset) {
  Node& own = nodes_[node];
  (nodes_[superset].size == own.size + 1 ? own.next : own.further).push_back(superset);
}

int SetGraph::node_for(Words top, std::uint64_t key) {
  const auto [found, is_new] = by_key_.try_emplace(key, static_cast<int>(nodes_.size()));
  const int node = found->second;
  if (!is_new) return node;
  const Index size = size_of(top);
  nodes_.push_back({size});
  words_.insert(words_.end(), top.begin(), top.end());
  outputs_.resize(outputs_.size() + scores_, kUnknown);
  for (Index less = std::max<Index>(0, size - reach_); less < size; ++less) {
    for (const int other : by_size_[less]) {
      if (is_within(other, node)) link(other, node);
    }
  }
  for (Index more = size + 1; more <= std::min(space_->active(), size + reach_); ++more) {
    for (const int other : by_size_[more]) {
      if (is_within(node, other)) link(node, other);
    }
  }
  by_size_[size].push_back(node);
  return node;
}

void SetGraph::add(Words top, std::uint64_t key, std::size_t score, double output) {
  const int node = node_for(top, key);
  outputs_[node * scores_ + score] = output;
}

std::optional<double> SetGraph::score_of(const Steps& steps, std::size_t score, const SetKeys& keys) const {
  const Vector& weights = space_->scores()[score].weights;
  std::uint64_t key = 0;
  double sum = 0;
  for (Index k = 0; k < weights.size(); ++k) {
    if (k > 0 && steps[k - 1] != kInertStep) key ^= keys.of(steps[k - 1]);
    if (weights[k] == 0) continue;
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return std::nullopt;
    sum += weights[k] * output_at(found->second, score);
  }
  return std::isnan(sum) ? std::nullopt : std::optional(sum);
}

Vector SetGraph::gains_of(const Guide& guide) const {
  Vector sums = Vector::Zero(guide.is_empty() ? 0 : std::ssize(nodes_));
  for (int node = 0; node < sums.size(); ++node) {
    for_each_added(words_of(kEmptySet), words_of(node), [&](Index feature) { sums[node] += guide.gains[feature]; });
  }
  return sums;
}

/// The features of one step come in no particular order, so each gets the mean of the guide's values there.
double SetGraph::reward_of(const Guide& guide, const Vector& gains, int node, int next) const {
  if (guide.is_empty() || node == next) return 0;
  const Index size = nodes_[node].size;
  return (gains[next] - gains[node]) * guide.values.segment(size, nodes_[next].size - size).mean();
}

bool SetGraph::weighs_all_steps_alike(const std::vector<std::size_t>& scores) const {
  return space_->inert() > 0 && space_->active() > 0 && !scores.empty() &&
         std::ranges::all_of(scores, [&](std::size_t s) {
           const auto inner = space_->scores()[s].weights.segment(1, space_->features() - 1).array();
           return inner[0] != 0 && ((inner - inner[0]).abs() <= 1e-12 * std::abs(inner[0])).all();
         });
}

/// If all steps count alike, the inert features are best moved in one run, at the path's best set. A set is then
/// reached in two ways, before the run and after it, and not once for each number of inert features.
std::optional<Steps> SetGraph::best_path_with_one_run(const Goal& goal) const {
  struct Way {
    double value = -std::numeric_limits<double>::infinity();
    int from = -1;  ///< the set before, or the same one if the run is here
  };
  const std::vector<std::size_t> scores = goal.scores();
  const Vector gains = gains_of(goal.guide);
  std::vector<Way> before(nodes_.size());
  std::vector<Way> after(nodes_.size());
  const auto offer = [](Way& way, double value, int from) {
    if (value > way.value) way = {value, from};  // never for NaN, which is an output that is not known
  };
  before[kEmptySet].value = 0;
  for (const std::vector<int>& of_one_size : by_size_) {
    for (const int node : of_one_size) {
      if (std::isinf(before[node].value)) continue;
      double earned = 0;
      for (const std::size_t s : scores) {
        earned += goal.weights[static_cast<Index>(s)] * space_->scores()[s].weights[1] * output_at(node, s);
      }
      if (std::isnan(earned) && node == kFullSet) return std::nullopt;
      offer(after[node], before[node].value + static_cast<double>(space_->inert()) * earned, node);
      for (const int next : nodes_[node].next) {
        const double step = earned + reward_of(goal.guide, gains, node, next);
        offer(before[next], before[node].value + step, node);
        offer(after[next], after[node].value + step, node);
      }
    }
  }
  if (after[kFullSet].from < 0) return std::nullopt;

  Steps steps;
  const std::vector<Way>* ways = &after;
  for (int node = kFullSet; (*ways)[node].from >= 0;) {
    const int from = (*ways)[node].from;
    if (from == node) {
      steps.insert(steps.end(), space_->inert(), kInertStep);
      ways = &before;
    }
    for_each_added(words_of(from), words_of(node), [&](Index feature) { steps.push_back(feature); });
    node = from;
  }
  std::ranges::reverse(steps);
  return steps;
}

/// Goes from one position that is read to the next. Between two, the top set may grow by as many features as the
/// positions are apart, and inert features fill the rest.
std::optional<Steps> SetGraph::best_path(const Goal& goal) const {
  const std::vector<std::size_t> scores = goal.scores();
  if (weighs_all_steps_alike(scores)) return best_path_with_one_run(goal);
  const Order positions = positions_read(*space_, scores);
  const Vector gains = gains_of(goal.guide);
  std::vector<std::vector<Visit>> visits(positions.size());
  visits[0] = {{kEmptySet, 0, 0}};
  constexpr int kUnseen = -1;
  std::vector<int> slots(nodes_.size(), kUnseen);
  for (std::size_t i = 1; i < positions.size(); ++i) {
    std::vector<Visit>& reached = visits[i];
    reached.reserve(visits[i - 1].size());
    const Index gap = positions[i] - positions[i - 1];
    const Index least_size = positions[i] - space_->inert();
    for (int from = 0; from < std::ssize(visits[i - 1]); ++from) {
      const Visit& visit = visits[i - 1][from];
      const auto step_to = [&](int next) {
        if (nodes_[next].size < least_size || nodes_[next].size - nodes_[visit.node].size > gap) return;
        const Visit arrival{next, from, visit.value + reward_of(goal.guide, gains, visit.node, next)};
        if (slots[next] == kUnseen) {
          slots[next] = static_cast<int>(reached.size());
          reached.push_back(arrival);
        } else if (arrival.value > reached[slots[next]].value) {
          reached[slots[next]] = arrival;
        }
      };
      if (i + 1 == positions.size()) {
        step_to(space_->active() > 0 ? kFullSet : kEmptySet);
        continue;
      }
      step_to(visit.node);
      for (const int next : nodes_[visit.node].next) step_to(next);
      if (gap > 1) std::ranges::for_each(nodes_[visit.node].further, step_to);
    }
    for (const Visit& visit : reached) slots[visit.node] = kUnseen;
    for (const std::size_t s : scores) {
      const double weight = goal.weights[static_cast<Index>(s)] * space_->scores()[s].weights[positions[i]];
      if (weight == 0) continue;
      for (Visit& visit : reached) visit.value += weight * output_at(visit.node, s);
    }
    std::erase_if(reached, [](const Visit& visit) { return std::isnan(visit.value); });
    if (reached.empty()) return std::nullopt;
  }
  return trace_back(visits, positions);
}

Steps SetGraph::trace_back(const std::vector<std::vector<Visit>>& visits, const Order& positions) const {
  Steps steps(space_->features(), kInertStep);
  const Visit* visit = &visits.back().front();  // only the full set is large enough to be there
  for (std::size_t i = positions.size() - 1; i > 0; --i) {
    const Visit* before = &visits[i - 1][visit->from];
    Index place = positions[i - 1];
    for_each_added(words_of(before->node), words_of(visit->node), [&](Index feature) { steps[place++] = feature; });
    visit = before;
  }
  return steps;
}

}  // namespace incompat::detail
