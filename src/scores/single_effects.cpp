// Scores that hold an attribution against the effects of removing each feature alone, or small sets of them.
#include "probe/memo.hpp"
#include "scores/scoring.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

constexpr Index kEntriesInSet = 224;

/// Up to so many features, a correlation with single effects gets the dense algebra of any other.
constexpr Index kMostSolved = 256;

constexpr const char* kNoSpread = "the attribution or the effects are all alike, so they have no correlation";

Score correlation_score(std::optional<double> value) {
  return value ? Score{.value = value} : Score{.reason = kNoSpread};
}

double at_input(Probe& probe, Reading reading) {
  return probe.values(BitRows(1, probe.features().count()).flipped(), probe.features(), reading)[0];
}

/// Effects that are equal but for the outputs' rounding are made equal, so that no rank rests on that.
Vector drops_for(const Probe& probe, const Options& options) {
  Probe removing = removing_by(probe, baseline_in(options));
  const Vector& drops = single_drops(removing, reading_in(options));
  const bool are_even = drops.maxCoeff() - drops.minCoeff() <= 4 * probe.rounding(reading_in(options));
  return are_even ? Vector::Constant(drops.size(), drops.mean()) : drops;
}

/// The features by falling value, in groups of `step`.
BitRows groups_of(const Probe& probe, const Options& options, const Vector& values) {
  const Order order = falling_order(values, stream_for(probe, options));
  const Index step = options.count("step");
  BitRows groups((values.size() + step - 1) / step, values.size());
  for (Index place = 0; place < values.size(); ++place) groups.set(place / step, order[place]);
  return groups;
}

std::optional<CorrelationDraws> random_sets(Probe& probe, Options& options) {
  const Index size = features_holding(probe, options, "k", kEntriesInSet);
  return remembered(probe, same_for_all_methods(options, nullptr), [&] {
    Probe removing = removing_by(probe, baseline_in(options));
    const std::uint64_t stream = stream_for(probe, options);
    BitRows sets(options.count("samples"), probe.features().count());
    for (Index i = 0; i < sets.rows(); ++i) Random(stream, i).subset(sets, i, size);
    const Reading reading = reading_in(options);
    const Vector drops =
        at_input(probe, reading) - removing.values(sets.flipped(), removing.features(), reading).array();
    return CorrelationDraws{
        .sets = std::move(sets), .effects = drops, .rounding = probe.rounding(reading), .is_exchangeable = true};
  });
}

Score faithfulness_estimate(Probe& probe, Options& options, const Scored& scored) {
  if (options.count("step") == 1) return correlation_score(pearson(*scored.attribution, drops_for(probe, options)));
  Probe removing = removing_by(probe, baseline_in(options));
  const BitRows groups = groups_of(probe, options, *scored.attribution);
  const Vector outputs = removing.values(groups.flipped(), removing.features(), reading_in(options));
  return correlation_score(pearson(groups.times(*scored.attribution), -outputs));
}

std::optional<CorrelationDraws> single_sets(Probe& probe, Options& options) {
  const Index d = probe.features().count();
  if (options.count("step") > 1 || d > kMostSolved) return std::nullopt;
  BitRows sets(d, d);
  for (Index i = 0; i < d; ++i) sets.set(i, i);
  return CorrelationDraws{.sets = std::move(sets),
                          .effects = drops_for(probe, options),
                          .weights = Vector::Ones(d),
                          .rounding = probe.rounding(reading_in(options))};
}

std::optional<Vector> drops_if_single(Probe& probe, Options& options) {
  if (options.has("step") && options.count("step") > 1) return std::nullopt;
  return drops_for(probe, options);
}

/// Kendall's tau-b.
Score leave_one_out_tau(Probe& probe, Options& options, const Scored& scored) {
  const PairCounts pairs = pairs_in(*scored.attribution, drops_for(probe, options));
  const double untied = (pairs.all - pairs.tied_in_one) * (pairs.all - pairs.tied_in_other);
  return untied > 0 ? Score{.value = (pairs.alike - pairs.opposite) / std::sqrt(untied)} : Score{.reason = kNoSpread};
}

bool fills_at_random(const Probe& probe, const Options& options) {
  return options.is("baseline", "uniform") || (options.is("baseline", "auto") && probe.abilities().image);
}

/// The mean squared change in the output when each group alone is filled. A fill is one value from [0, 1).
Vector squared_changes(Probe& probe, const Options& options, const BitRows& groups) {
  const Reading reading = reading_in(options);
  if (!fills_at_random(probe, options)) {
    Probe removing = removing_by(probe, baseline_in(options));
    return (removing.values(groups.flipped(), removing.features(), reading).array() - at_input(probe, reading))
        .square();
  }
  need_noise(probe);
  const Index fills = options.count("samples");
  const Vector values = Random(stream_for(probe, options), 1).uniforms(fills);
  const std::vector<std::int32_t>& owner = probe.features().owner();
  const auto fill = [&](Index i, Eigen::Ref<Eigen::RowVectorXd> row) {
    for (Index entry = 0; entry < row.size(); ++entry) {
      row[entry] = groups(i / fills, owner[entry]) ? values[i % fills] : probe.input().values[entry];
    }
  };
  const Vector changes = values_at(probe, groups.rows() * fills, fill, reading).array() - at_input(probe, reading);
  return changes.cwiseAbs2().reshaped(fills, groups.rows()).colwise().mean();
}

const Vector& single_squared_changes(Probe& probe, const Options& options) {
  return remembered(probe, same_for_all_methods(options, nullptr), [&] {
    const Index d = probe.features().count();
    return squared_changes(probe, options, groups_of(probe, options, -Vector::LinSpaced(d, 1, static_cast<double>(d))));
  });
}

/// The definition divides each change by the square of the output, which moves no rank.
Score monotonicity_correlation(Probe& probe, Options& options, const Scored& scored) {
  const Vector sizes = scored.attribution->cwiseAbs();
  if (options.count("step") == 1) return correlation_score(spearman(sizes, single_squared_changes(probe, options)));
  const BitRows groups = groups_of(probe, options, sizes);
  return correlation_score(spearman(groups.times(sizes), squared_changes(probe, options, groups)));
}

Vector features_that_matter(const Probe& probe, const Options& options) {
  return (drops_for(probe, options).array().abs() >= options.number("threshold")).cast<double>();
}

Score non_sensitivity(Probe& probe, Options& options, const Scored& scored) {
  const Vector has_value =
      (by_largest(*scored.attribution).array().abs() >= options.number("threshold")).cast<double>();
  return {.value = (has_value - features_that_matter(probe, options)).cwiseAbs().sum()};
}

Option step_option() { return count_option("step", 1, "features in a group, by rank"); }

/// Larger groups depend on the attribution.
std::string shared_if_single(const Options& options, const MethodChoice* method) {
  if (options.has("step") && options.count("step") > 1)
    return fmt::format("{} {}", options.name(), method != nullptr ? method->label : "");
  return options.has("samples") ? same_for_all_methods(options, method) : "single drops at " + options.text("baseline");
}

}  // namespace

ScoreKind faithfulness_correlation_score() {
  return {.about = {"faithfulness_correlation",
                    "correlation of a set's attribution with the drop on removing it, over sets of one size",
                    {count_option("samples", 100, "sets", 3),
                     count_option("k", "auto", "features in a set; auto holds 224 entries"),
                     output_option({"logit", "probability"}), baseline_option(), seed_option()}},
          .work = pass_per_sample,
          .draws = random_sets,
          .work_key = same_for_all_methods,
          .family = Family::kFaithfulness,
          .paper = "Bhatt et al., 2020"};
}

ScoreKind faithfulness_estimate_score() {
  return {.about = {"faithfulness_estimate",
                    "correlation with the drops on removing each feature alone",
                    {step_option(), output_option({"logit", "probability"}), baseline_option(), seed_option()}},
          .work = pass_per_step,
          .run = faithfulness_estimate,
          .draws = single_sets,
          .optimum = drops_if_single,
          .work_key = shared_if_single,
          .family = Family::kFaithfulness,
          .paper = "Alvarez-Melis and Jaakkola, 2018"};
}

ScoreKind leave_one_out_tau_score() {
  return {.about = {"leave_one_out_tau",
                    "Kendall's tau with the drops on removing each feature alone",
                    {output_option(), baseline_option()}},
          .work = pass_per_feature,
          .run = leave_one_out_tau,
          .optimum = drops_if_single,
          .work_key = shared_if_single,
          .family = Family::kFaithfulness,
          .paper = "Jain and Wallace, 2019"};
}

ScoreKind monotonicity_correlation_score() {
  return {.about = {"monotonicity_correlation",
                    "rank correlation of sizes with the squared change on filling each feature alone",
                    {step_option(), count_option("samples", 100, "uniform fills"), output_option(),
                     text_option("baseline", "auto",
                                 "uniform, or a baseline; auto is uniform on an image, and else the run's"),
                     seed_option()}},
          .work =
              [](const Probe& probe, const Options& options, const MethodChoice* method) {
                return pass_per_step(probe, options, method) *
                       (fills_at_random(probe, options) ? options.number("samples") : 1);
              },
          .run = monotonicity_correlation,
          .optimum =
              [](Probe& probe, Options& options) {
                return options.count("step") == 1 ? std::optional(single_squared_changes(probe, options))
                                                  : std::nullopt;
              },
          .work_key = shared_if_single,
          .family = Family::kFaithfulness,
          .paper = "Nguyen and Rodríguez Martínez, 2020"};
}

ScoreKind non_sensitivity_score() {
  return {.about = {"non_sensitivity",
                    "how many features have a value but no effect alone, or an effect but no value",
                    {number_option("threshold", 1e-5, "for an effect, and for a share of the largest value", 0, 1e30),
                     output_option(), baseline_option()}},
          .higher_is_better = false,
          .work = pass_per_feature,
          .run = non_sensitivity,
          .optimum = [](Probe& probe, Options& options) { return features_that_matter(probe, options); },
          .work_key = shared_if_single,
          .family = Family::kAxioms,
          .paper = "Nguyen and Rodríguez Martínez, 2020"};
}

}  // namespace incompat::detail
