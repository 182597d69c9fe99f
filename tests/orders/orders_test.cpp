#include <numeric>
#include <set>

#include "orders/solver.hpp"
#include "support.hpp"

namespace incompat::test {
namespace {

using Listing = std::vector<Index>;
using SetFunction = std::function<double(const Vector& kept)>;

/// The trapezoid rule, with steps as even as whole features allow.
Vector area_weights(Index features, Index steps) {
  Vector weights = Vector::Zero(features + 1);
  for (Index step = 0; step < steps; ++step) {
    const Index from = step * features / steps;
    const Index to = (step + 1) * features / steps;
    weights[from] += static_cast<double>(to - from) / static_cast<double>(2 * features);
    weights[to] += static_cast<double>(to - from) / static_cast<double>(2 * features);
  }
  return weights;
}

OrderProblem two_areas(const SetFunction& v, Index features, Index steps, Listing inert = {}) {
  return {.features = features,
          .outputs =
              [v](const BitRows& kept) {
                const Rows masks = kept.dense();
                return Matrix(Vector::NullaryExpr(masks.rows(), [&](Index row) { return v(masks.row(row)); }));
              },
          .scores = {{.weights = area_weights(features, steps), .removes = true, .higher_is_better = false},
                     {.weights = area_weights(features, steps)}},
          .inert = std::move(inert)};
}

/// From the definition.
double score_by_hand(const SetFunction& v, const OrderScore& score, const Listing& order) {
  Vector top = Vector::Zero(std::ssize(order));
  double sum = 0;
  for (Index k = 0; k < score.weights.size(); ++k) {
    if (k > 0) top[order[k - 1]] = 1;
    if (score.weights[k] != 0) sum += score.weights[k] * v(score.removes ? Vector(1 - top.array()) : top);
  }
  return sum;
}

/// A network with one hidden layer and a probability as its output.
SetFunction network(Index features, int seed, const Listing& inert = {}) {
  Random random(41, seed);
  const Index hidden = 8 + 8 * (seed % 3);
  Matrix W = normal_matrix(random, hidden, features);
  W(Eigen::placeholders::all, inert).setZero();
  const Vector bias = random.normals(hidden);
  const Vector last = 3 / std::sqrt(static_cast<double>(hidden)) * random.normals(hidden);
  return [=](const Vector& z) { return 1 / (1 + std::exp(-last.dot((W * z + bias).array().tanh().matrix()))); };
}

double mean_share(const SetFunction& v, const OrderProblem& problem, const BestOrders& exact, const Listing& order) {
  double sum = 0;
  for (const std::size_t s : {0, 1}) {
    const OrderCeiling& range = exact.scores[s];
    sum += (score_by_hand(v, problem.scores[s], order) - range.floor.value) / (range.best - range.floor.value);
  }
  return sum / 2;
}

TEST_CASE("bests, floors, joint shares and frontiers equal those over all permutations") {
  for (int seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const Index d = seed < 22 ? 2 + seed % 6 : 8;
    Listing inert = Random(5, seed).permutation(d);
    inert.resize(std::min<Index>(d - 2, seed % 4));
    // A table of random values has no structure that a mistake could hide behind.
    const Vector table = Random(6, seed).uniforms(Index{1} << d);
    const SetFunction v = [&](Vector z) {
      z(inert).setZero();
      return table[std::lround(
          z.dot(Vector::LinSpaced(d, 0, static_cast<double>(d - 1)).unaryExpr([](double i) { return std::exp2(i); })))];
    };
    const OrderProblem problem = two_areas(v, d, seed % 3 == 1 ? std::max<Index>(2, d - 2) : d, inert);

    Listing order(d);
    std::iota(order.begin(), order.end(), 0);
    std::vector<double> values;
    do {
      for (const OrderScore& score : problem.scores) values.push_back(score_by_hand(v, score, order));
    } while (std::ranges::next_permutation(order).found);
    const Matrix scores = Eigen::Map<Matrix>(values.data(), 2, std::ssize(values) / 2);
    const Eigen::Array2d floors = scores.rowwise().mean();
    const Eigen::Array2d bests(scores.row(0).minCoeff(), scores.row(1).maxCoeff());
    const Matrix shares = (scores.array().colwise() - floors).colwise() / (bests - floors);

    const BestOrders found = best_orders(problem);
    CHECK(found.certainty == Certainty::kExact);
    for (const int s : {0, 1}) {
      CHECK(found.scores[s].floor.value == about(floors[s]));
      CHECK(found.scores[s].best == about(bests[s]));
      CHECK(score_by_hand(v, problem.scores[s], found.scores[s].order) == about(bests[s]));
    }
    const double joint_share = shares.colwise().mean().maxCoeff();
    CHECK(std::abs(found.pairs[0].joint_share.value() - joint_share) < 1e-10);
    CHECK(std::abs(mean_share(v, problem, found, found.order) - joint_share) < 1e-10);
    for (int step = 0; step <= 20; ++step) {
      const Eigen::Vector2d weights(step / 20.0, 1 - step / 20.0);
      double reached = -1e9;
      for (const OrderPoint& point : found.pairs[0].frontier) {
        const Eigen::Array2d at(point.scores[0], point.scores[1]);
        reached = std::max(reached, weights.dot(((at - floors) / (bests - floors)).matrix()));
      }
      CHECK(std::abs(reached - (weights.transpose() * shares).maxCoeff()) < 1e-8);
    }
  }
}

TEST_CASE("the best path through a pool that holds every mask is the exact one") {
  for (int seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const Listing inert = seed % 2 == 0 ? Listing{} : Listing{1, 4, 5};
    const SetFunction v = network(10, seed, inert);
    const OrderProblem problem = two_areas(v, 10, seed % 3 == 0 ? 4 : 10, inert);
    const BestOrders exact = best_orders(problem);
    const BestOrders found = best_orders(problem, {.passes = 100, .known = detail::all_masks(10)});
    CHECK(found.certainty == Certainty::kFound);
    CHECK(found.passes == 0);
    for (const int s : {0, 1}) CHECK(found.scores[s].best == about(exact.scores[s].best));
  }
}

TEST_CASE("a guide's reward is that of its values dealt out in the order") {
  const SetFunction v = network(6, 2, {3});
  const OrderProblem problem = two_areas(v, 6, 6, {3});
  Random random(7, 0);
  const detail::Guide guide{0.1 * random.normals(5), vector_of({2, 1.5, 0.25, -1, -3})};
  for (const Index passes : {8, 2048}) {
    const auto solver = detail::OrderSolver::make(problem, {.passes = passes, .known = detail::all_masks(6)});
    REQUIRE(solver->solve());
    const auto value_of = [&](const Listing& order) {
      double sum = solver->share_of(score_by_hand(v, problem.scores[1], order), 1);
      Index place = 0;
      for (const Index step : solver->space().steps_of(order)) {
        if (step != detail::kInertStep) sum += guide.gains[step] * guide.values[place++];
      }
      return sum;
    };
    Listing order{0, 1, 2, 3, 4, 5};
    double best = -1e9;
    do best = std::max(best, value_of(order));
    while (std::ranges::next_permutation(order).found);
    CHECK(value_of(solver->space().order_of(solver->best({vector_of({0, 1}), guide}).value())) == about(best));
  }
}

TEST_CASE("on networks of 17 features the search comes near the exact joint share, within its budget") {
  Vector shortfalls(12);
  for (int seed = 0; seed < shortfalls.size(); ++seed) {
    const SetFunction v = network(17, seed);
    OrderProblem problem = two_areas(v, 17, 17);
    const BestOrders exact = best_orders(problem, {.passes = std::nullopt});
    std::set<std::uint64_t> asked;
    problem.outputs = [&, inner = problem.outputs](const BitRows& kept) {
      for (Index row = 0; row < kept.rows(); ++row) CHECK(asked.insert(kept.words(row)[0]).second);
      return inner(kept);
    };
    const BestOrders found = best_orders(problem, {.passes = 2048});
    CHECK(found.passes == std::ssize(asked));
    CHECK(found.passes <= 2048);
    shortfalls[seed] = exact.joint_share.value() - mean_share(v, problem, exact, found.order);
  }
  CHECK(shortfalls.minCoeff() > -1e-12);
  CHECK(shortfalls.mean() < 0.002);
  CHECK(shortfalls.maxCoeff() < 0.01);
}

TEST_CASE("a sampled floor's interval holds the exact one") {
  const OrderProblem problem = two_areas(network(14, 1, {0, 7}), 14, 14, {0, 7});
  const double floor = best_orders(problem, {.passes = std::nullopt}).scores[0].floor.value;
  int held = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Estimate sampled = best_orders(problem, {.passes = 400, .seed = seed}).scores[0].floor;
    held += sampled.low <= floor && floor <= sampled.high ? 1 : 0;
  }
  CHECK(held >= 36);
}

TEST_CASE("a rising function of an additive model has a joint share of 1, and a count has no signal") {
  for (const Index d : {9, 40, 130}) {
    CAPTURE(d);
    Vector weights = Random(8, d).normals(d);
    weights[2] = 0;
    const SetFunction rising = [&](const Vector& z) { return std::exp(0.3 * weights.dot(z)); };
    CHECK(best_orders(two_areas(rising, d, std::min<Index>(d, 100), {2})).joint_share.value() == about(1, 1e-9));
    const SetFunction count = [](const Vector& z) { return std::sin(z.sum() / 3); };
    const BestOrders flat = best_orders(two_areas(count, d, std::min<Index>(d, 100)));
    CHECK(flat.scores[0].is_flat);
    CHECK_FALSE(flat.joint_share);
  }
}

TEST_CASE("among very many features the search moves groups, and is never worse than its start") {
  constexpr Index kFeatures = 2400;
  const Vector weights = Random(9, 0).normals(kFeatures);
  const SetFunction v = [&](const Vector& z) { return weights.dot(z); };
  const OrderProblem problem = two_areas(v, kFeatures, 50);
  Listing best(kFeatures);
  std::iota(best.begin(), best.end(), 0);
  std::ranges::sort(best, std::greater{}, [&](Index i) { return weights[i]; });
  const BestOrders started = best_orders(problem, {.starts = {best}});
  CHECK(started.groups > 0);
  CHECK(started.passes <= 2048);
  CHECK(started.scores[1].best == about(score_by_hand(v, problem.scores[1], best)));

  // Groups of neighbours in the best order, under shuffled labels, lose only what lies within a group.
  OrderOptions options{.groups = Listing(kFeatures)};
  const Listing labels = Random(9, 1).permutation(30);
  for (Index place = 0; place < kFeatures; ++place) options.groups[best[place]] = labels[place / 80];
  const BestOrders grouped = best_orders(problem, options);
  CHECK(grouped.groups == 30);
  CHECK(grouped.scores[1].best == about(started.scores[1].best, 0.01));
}

TEST_CASE("a problem of orders that does not fit together is refused") {
  const SetFunction sum = [](const Vector& z) { return z.sum(); };
  CHECK_REFUSED(best_orders(two_areas(sum, 25, 25), {.passes = std::nullopt}), "at most 24");
  CHECK_REFUSED(best_orders(two_areas(sum, 30, 30), {.passes = 5}), "do not suffice");
  CHECK_REFUSED(best_orders(two_areas(sum, 3, 3, {1, 1})), "cannot be inert");
  CHECK_REFUSED(best_orders(two_areas(sum, 13, 13), {.starts = {{0, 0, 1}}}), "every feature once");
  CHECK_REFUSED(best_orders(two_areas([](const Vector&) { return NAN; }, 3, 3)), "not finite");
  OrderProblem short_of_weights = two_areas(sum, 3, 3);
  short_of_weights.features = 4;
  CHECK_REFUSED(best_orders(short_of_weights), "each size from 0 to 4");
}

}  // namespace
}  // namespace incompat::test
