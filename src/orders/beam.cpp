// Proposing an order. A beam keeps the few best partial orders as it grows the top set, or as it shrinks it from the
// full one. Neither looks ahead, so the proposal is the best path through the sets of both.
#include <algorithm>

#include "orders/surrogate.hpp"

namespace incompat::detail {
namespace {

/// A beam's time grows as its width times the square of the features.
constexpr Index kWidthTimesFeatures = 600;
constexpr Index kLeastWidth = 3;
constexpr Index kMostWidth = 12;

/// Few features have few good orders, which a narrower beam finds as well.
Index width_for(Index features) {
  return std::clamp(std::min(kWidthTimesFeatures / features, features / 3), kLeastWidth, kMostWidth);
}

/// Returns a score's weights by the number of active features on top. A size that is not read takes a part of the next
/// weight, so that a beam has a reason for each step.
Vector weights_by_count(const OrderSpace& space, std::size_t score) {
  const Vector& weights = space.scores()[score].weights;
  const Order positions = positions_read(space, {score});
  Vector spread = Vector::Zero(weights.size());
  for (std::size_t i = 1; i < positions.size(); ++i) {
    const Index gap = positions[i] - positions[i - 1];
    spread.segment(positions[i - 1] + 1, gap).setConstant(weights[positions[i]] / static_cast<double>(gap));
  }
  if (space.inert() == 0) return spread;
  return Vector::Constant(space.active() + 1, spread.tail(space.features()).mean());
}

class Beam {
 public:
  Beam(const SeenMasks& seen, const Surrogate& surrogate, const Goal& goal, double noise, std::uint64_t seed,
       bool grows)
      : seen_(&seen),
        space_(&seen.space()),
        surrogate_(&surrogate),
        noise_(noise),
        seed_(seed),
        guide_(&goal.guide),
        grows_(grows),
        width_(width_for(space_->active())),
        tops_(1, space_->active()),
        partials_{
            {.key = grows ? 0 : seen.keys().of_all(), .gains = grows || guide_->is_empty() ? 0 : guide_->gains.sum()}} {
    if (!grows) tops_.flip(0);
    for (const std::size_t s : goal.scores()) {
      const OrderScore& score = space_->scores()[s];
      const bool adds = grows != score.removes;
      const FloatMatrix& factors = surrogate.factors(adds);
      Curve& curve =
          curves_.emplace_back(Curve{s, goal.weights[static_cast<Index>(s)] * weights_by_count(*space_, s), &factors,
                                     FloatMatrix(factors.rows(), width_), FloatMatrix(factors.cols(), width_)});
      curve.terms.col(0) = surrogate.terms_at_end(!adds, score.output);
      scratch_.resize(factors.rows(), width_);
    }
  }

  /// Adds every set that the beam keeps, with its outputs.
  void run(SetGraph& graph) {
    for (Index step = 1; step < space_->active(); ++step) {
      const Index size = grows_ ? step : space_->active() - step;
      const Order movable = movable_features();
      for (Curve& curve : curves_) {
        curve.kept = space_->scores()[curve.score].removes ? space_->active() - size : size;
        const Index partials = tops_.rows();
        scratch_.leftCols(partials).noalias() =
            surrogate_->weights_at(curve.kept).asDiagonal() * curve.terms.leftCols(partials);
        column_products(*curve.factors, movable, scratch_.leftCols(partials), curve.sums);
      }
      advance(best_moves(size), graph);
    }
  }

 private:
  /// One score along the beam. Each partial order has a column of the surrogate's terms.
  struct Curve {
    std::size_t score;
    Vector weights;
    const FloatMatrix* factors;
    FloatMatrix terms;
    FloatMatrix sums;  ///< of the terms after each feature's move
    Index kept = 0;    ///< the size of the masks after that move
  };

  struct Partial {
    std::uint64_t key = 0;
    double gains = 0;                                        ///< the sum of the guide's gains over the top set
    double earned = 0;                                       ///< the goal's value over its sets so far
    double peak = -std::numeric_limits<double>::infinity();  ///< the most that one set earned; inert steps repeat it
  };

  struct Move {
    Index from;
    Index feature;
    Partial to;
    double promise;
  };

  /// Returns the features that some partial order has not moved yet.
  [[nodiscard]] Order movable_features() const {
    Order movable;
    for (Index feature = 0; feature < space_->active(); ++feature) {
      Index from = 0;
      while (from < tops_.rows() && tops_(from, feature) == grows_) ++from;
      if (from < tops_.rows()) movable.push_back(feature);
    }
    return movable;
  }

  /// Returns the true output if the mask has been seen, and else the surrogate's with noise.
  [[nodiscard]] double output_after(const Curve& curve, const Move& move) const {
    const OrderScore& score = space_->scores()[curve.score];
    const std::uint64_t kept = score.removes ? move.to.key ^ seen_->keys().of_all() : move.to.key;
    if (const std::optional<double> known = seen_->find_output(kept, score.output)) return *known;
    // The noise is a function of the mask, so that both beams see the same.
    SearchRandom random(kept ^ seed_);
    const double first = random.uniform();  // drawn apart, since C++ leaves the order of two calls in a sum open
    return surrogate_->output(curve.kept, static_cast<double>(curve.sums(move.feature, move.from)), score.output,
                              noise_ * (first - random.uniform()));
  }

  [[nodiscard]] Move move_of(Index from, Index feature, Index size) const {
    Move move{from, feature, partials_[from], 0};
    Partial& to = move.to;
    to.key ^= seen_->keys().of(feature);
    double earned = 0;
    for (const Curve& curve : curves_) earned += curve.weights[size] * output_after(curve, move);
    to.peak = std::max(to.peak, earned);
    to.earned += earned;
    if (!guide_->is_empty()) {
      to.gains += (grows_ ? 1 : -1) * guide_->gains[feature];
      to.earned += guide_->factor_at(size) * to.gains;
    }
    move.promise = to.earned + static_cast<double>(space_->inert()) * to.peak;
    return move;
  }

  /// Returns the best move to each of the most promising sets of this size.
  [[nodiscard]] std::vector<Move> best_moves(Index size) const {
    std::vector<Move> moves;
    moves.reserve(tops_.rows() * space_->active());
    for (Index from = 0; from < tops_.rows(); ++from) {
      for (Index feature = 0; feature < space_->active(); ++feature) {
        if (tops_(from, feature) != grows_) moves.push_back(move_of(from, feature, size));
      }
    }
    std::vector<Move> best;
    const auto is_worse = [](const Move& one, const Move& other) {
      return std::tie(one.promise, one.to.key, one.from) < std::tie(other.promise, other.to.key, other.from);
    };
    std::ranges::make_heap(moves, is_worse);
    for (; !moves.empty() && std::ssize(best) < width_; moves.pop_back()) {
      std::ranges::pop_heap(moves, is_worse);
      const auto reaches_the_same = [&](const Move& kept) { return kept.to.key == moves.back().to.key; };
      if (std::ranges::none_of(best, reaches_the_same)) best.push_back(moves.back());
    }
    return best;
  }

  void advance(const std::vector<Move>& moves, SetGraph& graph) {
    BitRows tops(std::ssize(moves), space_->active());
    partials_.clear();
    for (Index i = 0; i < tops.rows(); ++i) {
      std::ranges::copy(tops_.words(moves[i].from), tops.words(i).begin());
      tops.words(i)[moves[i].feature / 64] ^= std::uint64_t{1} << (moves[i].feature % 64);
      partials_.push_back(moves[i].to);
    }
    tops_ = std::move(tops);
    for (Curve& curve : curves_) {
      for (Index i = 0; i < tops_.rows(); ++i) {
        scratch_.col(i) = curve.terms.col(moves[i].from).cwiseProduct(curve.factors->col(moves[i].feature));
        graph.add(tops_.words(i), moves[i].to.key, curve.score, output_after(curve, moves[i]));
      }
      curve.terms.swap(scratch_);
    }
  }

  const SeenMasks* seen_;
  const OrderSpace* space_;
  const Surrogate* surrogate_;
  double noise_;
  std::uint64_t seed_;
  const Guide* guide_;
  bool grows_;
  Index width_;
  BitRows tops_;
  std::vector<Partial> partials_;
  std::vector<Curve> curves_;
  FloatMatrix scratch_;  ///< as large as a curve's terms, so that no step allocates
};

/// Adds those of the masks that have been seen to the graph.
void add_known(const SeenMasks& seen, const BitRows& kept, std::size_t score, SetGraph& graph) {
  const OrderScore& about = seen.space().scores()[score];
  const BitRows tops = about.removes ? kept.flipped() : kept;
  for (Index row = 0; row < kept.rows(); ++row) {
    const std::optional<double> output = seen.find_output(seen.keys().of(kept, row), about.output);
    if (output) graph.add(tops.words(row), seen.keys().of(tops, row), score, *output);
  }
}

}  // namespace

Steps propose_order(const SeenMasks& seen, const Surrogate& surrogate, const Goal& goal,
                    const std::optional<Steps>& best_so_far, double exploration_noise, SearchRandom& random) {
  SetGraph graph(seen.space());
  for (const std::size_t score : goal.scores()) {
    add_known(seen, best_so_far ? seen.masks_of(*best_so_far, {score}) : seen.space().ends(), score, graph);
  }
  const std::uint64_t seed = random();
  for (const bool grows : {true, false}) Beam(seen, surrogate, goal, exploration_noise, seed, grows).run(graph);
  return graph.best_path(goal).value();
}

}  // namespace incompat::detail
