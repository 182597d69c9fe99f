// Best orders where a set's output is the sum of its features' gains. Each place of an order then has a weight, and
// the score is the sum of gain times weight, which is largest when both are sorted alike.
#include <numeric>

#include "orders/solver.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

/// A guide is followed for this many places only, because each place costs O(d).
constexpr Index kMostGuided = 256;

class AdditiveSolver final : public OrderSolver {
 public:
  AdditiveSolver(OrderSpace given, Vector gains, std::uint64_t seed)
      : OrderSolver(std::move(given)),
        gains_(std::move(gains)),
        by_gain_(SearchRandom(seed).permutation(gains_.size())) {
    std::ranges::stable_sort(by_gain_, std::greater{}, [&](Index i) { return gains_[i]; });
  }

  Certainty certainty() const override { return Certainty::kExact; }
  Index passes() const override { return 0; }
  Index affordable_solves() const override { return kMostGuided; }

  std::optional<double> score_of(const Steps& steps, std::size_t score) const override {
    return weights_of_places(space().scores()[score]).dot(gains_(steps));
  }

 private:
  double output_scale(std::size_t /*score*/) const override {
    return gains_.cwiseAbs().sum() / static_cast<double>(gains_.size());
  }

  Estimate floor_of(std::size_t score) const override {
    const double floor = gains_.mean() * weights_of_places(space().scores()[score]).sum();
    return {floor, floor, floor};
  }

  std::optional<Steps> best_path(const Goal& goal) const override {
    Vector place_weights = Vector::Zero(gains_.size());
    for (const std::size_t s : goal.scores())
      place_weights += goal.weights[static_cast<Index>(s)] * weights_of_places(space().scores()[s]);
    if (!goal.guide.is_empty()) return guided(place_weights, goal.guide);
    Order places = indices_below(gains_.size());
    std::ranges::stable_sort(places, std::greater{}, [&](Index place) { return place_weights[place]; });
    Steps steps(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) steps[places[i]] = by_gain_[i];
    return steps;
  }

  /// Each place in turn takes the feature that gains most from standing there and not last.
  [[nodiscard]] Steps guided(const Vector& place_weights, const Guide& guide) const {
    Steps steps = by_gain_;
    const Index last = gains_.size() - 1;
    for (Index place = 0; place < std::min(last, kMostGuided); ++place) {
      const auto earns = [&](Index i) {
        return (place_weights[place] - place_weights[last]) * gains_[i] +
               (guide.values[place] - guide.values[last]) * guide.gains[i];
      };
      const auto rest = std::span(steps).subspan(place);
      if (place + 1 == kMostGuided) std::ranges::stable_sort(rest, std::greater{}, earns);
      std::iter_swap(rest.begin(), std::ranges::max_element(rest, {}, earns));
    }
    return steps;
  }

  Vector gains_;
  Order by_gain_;  ///< with ties at random
};

}  // namespace

Vector weights_of_places(const OrderScore& score) {
  const Index d = score.weights.size() - 1;
  Vector place_weights(d);
  if (score.removes) {
    std::partial_sum(score.weights.begin(), score.weights.end() - 1, place_weights.begin());
  } else {
    const Vector backward = score.weights.reverse();
    std::partial_sum(backward.begin(), backward.end() - 1, place_weights.begin());
    place_weights.reverseInPlace();
  }
  return place_weights;
}

std::unique_ptr<OrderSolver> additive_solver(OrderSpace space, Vector gains, std::uint64_t seed) {
  return std::make_unique<AdditiveSolver>(std::move(space), std::move(gains), seed);
}

}  // namespace incompat::detail
