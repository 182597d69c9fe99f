// `solve` on tables of values, against brute force over every order.
#include <incompat/tradeoffs/solve.hpp>
#include <numeric>

#include "support.hpp"

namespace incompat::test {
namespace {

/// A game with a value for every mask. Bit i of the position keeps feature i.
class TabulatedGame final : public Game {
 public:
  explicit TabulatedGame(Vector table) : table_(std::move(table)) {}

  Index features() const override { return std::countr_zero(static_cast<std::uint64_t>(table_.size())); }
  std::string identity() const override { return "a table"; }
  Outputs play(const BitRows& kept) override {
    Outputs outputs{Rows(kept.rows(), 1)};
    for (Index row = 0; row < kept.rows(); ++row) outputs.values(row, 0) = table_[kept.words(row)[0]];
    return outputs;
  }

 private:
  Vector table_;
};

Probe probe_on_table(const Vector& table) { return Probe(std::make_shared<TabulatedGame>(table)); }

Vector additive_table(const Vector& gains) {
  Vector table = Vector::Zero(Index{1} << gains.size());
  for (Index set = 0; set < table.size(); ++set) {
    for (Index i = 0; i < gains.size(); ++i) table[set] += (set >> i & 1) != 0 ? gains[i] : 0;
  }
  return table;
}

/// The Deletion or the Insertion area of an attribution without ties, by the trapezoid rule.
double area_on_table(const Vector& table, const Vector& attribution, bool deletes) {
  std::vector<Index> order(attribution.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](Index i) { return attribution[i]; });
  Index kept = deletes ? table.size() - 1 : 0;
  double sum = 0;
  for (const Index feature : order) {
    sum += table[kept] / 2;
    kept ^= Index{1} << feature;
    sum += table[kept] / 2;
  }
  return sum / static_cast<double>(order.size());
}

/// Both areas of every order, one order in each row.
Matrix areas_of_all_orders(const Vector& table, Index features) {
  std::vector<double> ranks(features);
  std::iota(ranks.begin(), ranks.end(), 1);
  Matrix areas(std::lround(std::tgamma(features + 1)), 2);
  for (Index row = 0; row < areas.rows(); ++row, std::ranges::next_permutation(ranks)) {
    const Vector attribution = Eigen::Map<const Vector>(ranks.data(), features);
    areas.row(row) << area_on_table(table, attribution, true), area_on_table(table, attribution, false);
  }
  return areas;
}

Objectives both_areas(Probe& probe) { return {objective(probe, "deletion_auc"), objective(probe, "insertion_auc")}; }

/// An objective that has a name, a direction and a score, and nothing else.
class PlainObjective : public Objective {
 public:
  using Function = std::function<double(Probe&, const Vector&)>;

  PlainObjective(std::string name, Better better, Function function)
      : Objective(std::move(name), better), function_(std::move(function)) {}

  std::optional<double> score(Probe& probe, const Vector& attribution) const override {
    return function_(probe, attribution);
  }

 private:
  Function function_;
};

TEST_CASE("on random games, floors, bests, joint shares and gaps equal those over all orders") {
  for (int seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(7, seed);
    const Index features = 2 + seed % 5;
    const Vector table = random.normals(Index{1} << features);
    const Matrix areas = areas_of_all_orders(table, features);
    const Eigen::Array2d floors = areas.colwise().mean();
    const Eigen::Array2d bests(areas.col(0).minCoeff(), areas.col(1).maxCoeff());
    const auto mean_share_of = [&](const Vector& attribution) {
      const Eigen::Array2d scores(area_on_table(table, attribution, true), area_on_table(table, attribution, false));
      return ((scores - floors) / (bests - floors)).mean();
    };
    const double joint_share = ((areas.array().rowwise() - floors.transpose()).rowwise() / (bests - floors).transpose())
                                   .rowwise()
                                   .mean()
                                   .maxCoeff();

    Probe probe = probe_on_table(table);
    const Vector guess = random.normals(features);
    const Tradeoffs found = solve(probe, both_areas(probe), {.methods = {{"guess", guess}}});
    REQUIRE(found.ceilings.size() == 2);
    for (const int i : {0, 1}) {
      CHECK(found.ceilings[i].floor == about(floors[i], 1e-9));
      CHECK(found.ceilings[i].best == about(bests[i], 1e-9));
      CHECK(area_on_table(table, found.ceilings[i].attribution, i == 0) == about(bests[i], 1e-9));
    }
    const Tradeoff& pair = found.tradeoff("insertion_auc", "deletion_auc");
    CHECK(pair.certainty == Certainty::kExact);
    // The steps between the two ends weigh 1 - 1 / features.
    const double span = (table.maxCoeff() - table.minCoeff()) * (1 - 1 / static_cast<double>(features));
    if ((bests - floors).abs().maxCoeff() < 0.02 * span) {
      CHECK(pair.verdict == Outcome::kNoRoom);
      continue;
    }
    CHECK(pair.verdict == (joint_share >= 0.98 ? Outcome::kCompatible : Outcome::kConflict));
    CHECK(std::abs(pair.joint_share.value() - joint_share) < 1e-10);
    CHECK(std::abs(mean_share_of(pair.attribution) - joint_share) < 1e-10);
    CHECK(std::abs(pair.methods.at(0).own - (joint_share - mean_share_of(guess))) < 1e-10);
    CHECK(found.search_passes == table.size());
  }
}

TEST_CASE("an additive game shows no conflict, whether it is enumerated or searched") {
  const Vector table = additive_table(Random(8, 0).normals(12));
  for (const auto& [passes, certainty] : {std::pair(4096, Certainty::kExact), {400, Certainty::kFound}}) {
    Probe probe = probe_on_table(table);
    const Tradeoffs found = solve(probe, both_areas(probe), {.passes = passes});
    CHECK(found.pairs.at(0).verdict == Outcome::kCompatible);
    CHECK(found.pairs.at(0).certainty == certainty);
    CHECK(found.pairs.at(0).joint_share.value() == about(1));
    CHECK(found.search_passes <= passes);
  }
}

TEST_CASE("a game that only counts its features has no signal") {
  Probe probe = probe_on_table(additive_table(Vector::Ones(5)).array().square());
  const Tradeoff pair = solve(probe, both_areas(probe)).pairs.at(0);
  CHECK(pair.verdict == Outcome::kNoSignal);
  CHECK(!pair.joint_share);
}

TEST_CASE("an objective with only a score gets the best over all orders, and conflicts with its opposite") {
  const Vector table = additive_table(vector_of({0.5, -1, 3, 2, 1}));
  const auto insertion = [&](Probe&, const Vector& phi) { return area_on_table(table, phi, false); };
  const Vector areas = areas_of_all_orders(table, 5).col(1);
  Probe probe = probe_on_table(table);
  const Tradeoffs found = solve(
      probe, {objective(probe, "insertion_auc"), std::make_shared<PlainObjective>("same", Better::kHigher, insertion),
              std::make_shared<PlainObjective>("opposite", Better::kLower, insertion)});
  CHECK(found.ceiling("same").best == about(areas.maxCoeff()));
  CHECK(found.ceiling("opposite").best == about(areas.minCoeff()));
  CHECK(found.ceiling("opposite").certainty == Certainty::kFound);
  const Estimate floor = found.ceiling("opposite").floor_estimate.value();
  CHECK(std::abs(floor.value - areas.mean()) < floor.high - floor.low);
  CHECK(found.tradeoff("insertion_auc", "same").verdict == Outcome::kCompatible);
  CHECK(found.tradeoff("insertion_auc", "opposite").verdict == Outcome::kApparentConflict);
  CHECK(found.all.value().scores.size() == 3);
}

TEST_CASE("an objective that runs the model stays within the budget") {
  Probe probe = probe_on_table(Random(9, 0).normals(1 << 14));
  const auto positive_part = [](Probe& model, const Vector& phi) {
    BitRows kept(1, phi.size());
    for (Index i = 0; i < phi.size(); ++i) {
      if (phi[i] > 0) kept.set(0, i);
    }
    return model.values(kept, model.features())[0];
  };
  const Index before = probe.forward_passes();
  const Tradeoffs found =
      solve(probe, {std::make_shared<PlainObjective>("kept", Better::kHigher, positive_part)}, {.passes = 20});
  CHECK(found.search_passes == probe.forward_passes() - before);
  CHECK(found.search_passes > 10);
  CHECK(found.search_passes <= 20);
}

TEST_CASE("an objective's own floor, best and proposal are used") {
  struct Cosine final : PlainObjective {
    explicit Cosine(Index feature)
        : PlainObjective("cosine " + std::to_string(feature), Better::kHigher,
                         [feature](Probe&, const Vector& phi) { return phi.normalized()[feature]; }),
          optimum(Vector::Unit(3, feature)) {}
    void propose(TradeoffProblem& problem) const override { problem.propose(*this, optimum); }
    std::optional<Estimate> floor(TradeoffProblem& /*problem*/) const override { return Estimate{}; }
    std::optional<Best> best(const TradeoffProblem& /*problem*/) const override {
      return Best{1, Certainty::kExact, optimum};
    }
    Vector optimum;
  };
  Probe probe = probe_on_table(additive_table(Vector::Ones(3)));
  const Tradeoffs found = solve(probe, {std::make_shared<Cosine>(0), std::make_shared<Cosine>(1)});
  CHECK(found.ceiling("cosine 1").certainty == Certainty::kExact);
  CHECK(found.ceiling("cosine 1").floor == 0);
  // The best compromise between two orthogonal directions is at 45 degrees to both.
  CHECK(found.pairs.at(0).joint_share.value() == about(std::sqrt(0.5), 1e-6));
}

TEST_CASE("a tuned attribution of the wrong size is refused") {
  struct Short final : PlainObjective {
    Short() : PlainObjective("short", Better::kHigher, [](Probe&, const Vector& phi) { return phi.normalized()[0]; }) {}
    std::optional<Vector> tuned_attribution(const TradeoffProblem& /*problem*/) const override {
      return Vector::Ones(2);
    }
  };
  Probe probe = probe_on_table(additive_table(Vector::Ones(3)));
  const Objectives objectives{std::make_shared<Short>()};
  CHECK_REFUSED(solve(probe, objectives, {.score_bests_on_others = true}), "a proposal has 2 values");
}

TEST_CASE("a form is an objective, given as matrices or by a metric's name") {
  const Vector gains = vector_of({4, -1, 2, 0.5, 1, -3});
  Probe probe = probe_on_table(additive_table(gains));
  const auto distance_to_gains = QuadraticForm::from_matrices(Matrix::Identity(6, 6), gains, gains.squaredNorm() + 2);
  const Tradeoffs found = solve(probe, {objective(probe, "distance", distance_to_gains),
                                        objective(probe, "deletion_infidelity"), objective(probe, "deletion_auc")});
  CHECK(found.ceiling("distance").best == about(2));
  CHECK(found.ceiling("distance").certainty == Certainty::kExact);
  CHECK(distance(found.ceiling("distance").attribution.normalized(), gains.normalized()) < 1e-6);
  // The gains themselves are best on all three.
  CHECK(found.all.value().joint_share.value() == about(1, 1e-6));
}

TEST_CASE("solve refuses what it cannot use, and says when the budget is too small") {
  const Vector table = Random(10, 0).normals(1 << 8);
  Probe probe = probe_on_table(table);
  Probe other = probe_on_table(table);
  const Objectives areas = both_areas(probe);
  CHECK_REFUSED(solve(other, areas), "was made for another probe");
  CHECK_REFUSED(solve(probe, {areas[0], areas[0]}), "two objectives are named 'deletion_auc'");
  CHECK_REFUSED(solve(probe, {areas[0], nullptr}), "an objective is null");
  CHECK_REFUSED(solve(probe, areas, {.passes = -1}), "the search has -1 passes");
  CHECK_REFUSED(solve(probe, areas, {.methods = {{"short", Vector::Ones(3)}}}), "'short' has 3 values");
  CHECK_REFUSED(objective(probe, "small", QuadraticForm::from_matrices(Matrix::Identity(2, 2), Vector::Ones(2), 2)),
                "has 2 features, and the probe has 8");
  const Tradeoffs starved = solve(probe, areas, {.passes = 4});
  CHECK(starved.budget_too_small);
  CHECK(starved.pairs.empty());
  CHECK_REFUSED(starved.ceiling("deletion_auc"), "The result has none");
}

}  // namespace
}  // namespace incompat::test
