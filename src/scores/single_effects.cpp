// Scores that compare an attribution with the effects of removing single features, or small sets of them.
#include "scores/built_in.hpp"
#include "scores/own_truth.hpp"

namespace incompat::detail {
namespace {

constexpr Index kDefaultSetEntries = 224;

/// Up to this many features, faithfulness_estimate offers its draws, so that dense algebra can solve its trade-offs.
constexpr Index kMaxDenseFeatures = 256;

constexpr const char* kNoVarianceReason = "the attribution or the effects are all alike, so they have no correlation";

Score correlation_score(std::optional<double> value) {
  return value ? Score{.value = value} : Score{.reason = kNoVarianceReason};
}

/// Returns the drop on removing each feature alone. It is cached, since all methods and several scores use it.
const Vector& single_drops(Probe& probe, Reading reading) {
  return remembered(probe, fmt::format("single drops {}", static_cast<int>(reading)), [&] {
    const Features& features = probe.features();
    const Index d = features.count();
    const double at_input = output_at_input(probe, reading);
    Vector drops(d);
    for (Index first = 0; first < d; first += kMasksPerCall) {
      BitRows removed(std::min(kMasksPerCall, d - first), d);
      for (Index i = 0; i < removed.rows(); ++i) removed.set(i, first + i);
      drops.segment(first, removed.rows()) = at_input - probe.values(removed.flipped(), features, reading).array();
    }
    return drops;
  });
}

/// Returns the single drops for a score's options. If they all agree up to rounding they are made equal, so that no
/// correlation is computed from noise.
Vector drops_for(const Probe& probe, const Options& options) {
  Probe removing = probe_for_baseline(probe, baseline_in(options));
  const Vector& drops = single_drops(removing, reading_in(options));
  const bool are_even = drops.maxCoeff() - drops.minCoeff() <= 4 * probe.rounding(reading_in(options));
  return are_even ? Vector::Constant(drops.size(), drops.mean()) : drops;
}

/// Returns the features whose effects are compared with a map. What is inert depends on the score's own baseline.
Order removed_features(const Probe& probe, const Options& options) {
  return compared_features(probe_for_baseline(probe, baseline_in(options)), options);
}

/// Returns masks that split the `compared` features, in descending order of value, into groups of `step`.
BitRows groups_of(const Probe& probe, const Options& options, const Vector& values, const Order& compared) {
  const Order order = descending_order(values(compared), stream_for(probe, options));
  const Index step = options.count("step");
  BitRows groups((std::ssize(order) + step - 1) / step, values.size());
  for (Index place = 0; place < std::ssize(order); ++place) groups.set(place / step, compared[order[place]]);
  return groups;
}

std::optional<CorrelationDraws> random_sets(Probe& probe, Options& options) {
  const Index size = settle_feature_count(probe, options, "k", kDefaultSetEntries);
  return remembered(probe, key_of_options(options), [&] {
    Probe removing = probe_for_baseline(probe, baseline_in(options));
    const std::uint64_t stream = stream_for(probe, options);
    BitRows sets(options.count("samples"), probe.features().count());
    for (Index i = 0; i < sets.rows(); ++i) Random(stream, i).subset(sets, i, size);
    const Reading reading = reading_in(options);
    const Vector drops =
        output_at_input(probe, reading) - removing.values(sets.flipped(), removing.features(), reading).array();
    return CorrelationDraws{
        .sets = std::move(sets), .effects = drops, .rounding = probe.rounding(reading), .is_exchangeable = true};
  });
}

Score faithfulness_estimate(Probe& probe, Options& options, const Scored& scored) {
  const Order compared = removed_features(probe, options);
  if (options.count("step") == 1)
    return correlation_score(pearson((*scored.attribution)(compared), drops_for(probe, options)(compared)));
  Probe removing = probe_for_baseline(probe, baseline_in(options));
  const BitRows groups = groups_of(probe, options, *scored.attribution, compared);
  const Vector outputs = removing.values(groups.flipped(), removing.features(), reading_in(options));
  return correlation_score(pearson(groups.times(*scored.attribution), -outputs));
}

std::optional<CorrelationDraws> single_sets(Probe& probe, Options& options) {
  const Index d = probe.features().count();
  if (options.count("step") > 1 || d > kMaxDenseFeatures) return std::nullopt;
  const Order compared = removed_features(probe, options);
  BitRows sets(std::ssize(compared), d);
  for (Index i = 0; i < sets.rows(); ++i) sets.set(i, compared[i]);
  return CorrelationDraws{.sets = std::move(sets),
                          .effects = drops_for(probe, options)(compared),
                          .weights = Vector::Ones(std::ssize(compared)),
                          .rounding = probe.rounding(reading_in(options))};
}

std::optional<Vector> drops_if_single(Probe& probe, Options& options) {
  if (options.has("step") && options.count("step") > 1) return std::nullopt;
  return drops_for(probe, options);
}

/// Computes Kendall's tau-b.
Score leave_one_out_tau(Probe& probe, Options& options, const Scored& scored) {
  const Order compared = removed_features(probe, options);
  const PairCounts pairs = count_pairs((*scored.attribution)(compared), drops_for(probe, options)(compared));
  const double untied = (pairs.all - pairs.tied_in_first) * (pairs.all - pairs.tied_in_second);
  return untied > 0 ? Score{.value = (pairs.concordant - pairs.discordant) / std::sqrt(untied)}
                    : Score{.reason = kNoVarianceReason};
}

bool fills_at_random(const Probe& probe, const Options& options) {
  return options.is("baseline", "uniform") || (options.is("baseline", "auto") && probe.abilities().image);
}

/// Returns the mean squared change in the output when each group alone is replaced, either by the baseline or by
/// constants drawn from [0, 1).
Vector squared_changes(Probe& probe, const Options& options, const BitRows& groups) {
  const Reading reading = reading_in(options);
  if (!fills_at_random(probe, options)) {
    Probe removing = probe_for_baseline(probe, baseline_in(options));
    return (removing.values(groups.flipped(), removing.features(), reading).array() - output_at_input(probe, reading))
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
  const Vector changes =
      values_at(probe, groups.rows() * fills, fill, reading).array() - output_at_input(probe, reading);
  return changes.cwiseAbs2().reshaped(fills, groups.rows()).colwise().mean();
}

const Vector& single_squared_changes(Probe& probe, const Options& options) {
  return remembered(probe, key_of_options(options), [&] {
    const Index d = probe.features().count();
    const Vector falling = -Vector::LinSpaced(d, 1, static_cast<double>(d));
    return squared_changes(probe, options, groups_of(probe, options, falling, indices_below(d)));
  });
}

std::optional<Vector> changes_if_single(Probe& probe, Options& options) {
  return options.count("step") == 1 ? std::optional(single_squared_changes(probe, options)) : std::nullopt;
}

/// The paper divides each change by the squared output. That changes no rank, so it is left out.
Score monotonicity_correlation(Probe& probe, Options& options, const Scored& scored) {
  const Vector sizes = scored.attribution->cwiseAbs();
  // A random fill changes an inert feature like any other.
  const Order compared =
      fills_at_random(probe, options) ? indices_below(sizes.size()) : removed_features(probe, options);
  if (options.count("step") == 1)
    return correlation_score(spearman(sizes(compared), single_squared_changes(probe, options)(compared)));
  const BitRows groups = groups_of(probe, options, sizes, compared);
  return correlation_score(spearman(groups.times(sizes), squared_changes(probe, options, groups)));
}

Vector features_that_matter(const Probe& probe, const Options& options) {
  return (drops_for(probe, options).array().abs() >= options.number("threshold")).cast<double>();
}

Score non_sensitivity(Probe& probe, Options& options, const Scored& scored) {
  const Vector has_value =
      (scaled_by_max(*scored.attribution).array().abs() >= options.number("threshold")).cast<double>();
  return {.value = (has_value - features_that_matter(probe, options)).cwiseAbs().sum()};
}

Option step_option() { return count_option("step", 1, "features in a group, by rank"); }

/// Returns the work key. Single features' effects are shared by all methods, but groups depend on the attribution.
std::string key_of_effects(const Options& options, const MethodChoice* method) {
  if (options.has("step") && options.count("step") > 1)
    return fmt::format("{} {}", options.name(), method != nullptr ? method->label : "");
  return options.has("samples") ? key_of_options(options, method) : "single drops at " + options.text("baseline");
}

}  // namespace

bool compares_with_occlusion(const Probe& probe, const ScoreChoice& score) {
  constexpr std::array kNames{"faithfulness_estimate", "leave_one_out_tau", "monotonicity_correlation",
                              "non_sensitivity"};
  const About& about = score.entry->about;
  if (!about.built_in || std::ranges::find(kNames, about.name) == kNames.end()) return false;
  const Options& options = score.options;
  return options.is("baseline", "auto") && (!options.has("step") || options.count("step") == 1) &&
         !(options.has("samples") && fills_at_random(probe, options));
}

ScoreKind faithfulness_correlation_score() {
  return {.about = {"faithfulness_correlation",
                    "correlation of a set's attribution with the drop on removing it, over sets of one size",
                    {count_option("samples", 100, "sets", 3),
                     count_option("k", "auto", "features in a set; auto holds 224 entries"),
                     output_option({"logit", "probability"}), baseline_option(), seed_option()}},
          .work = pass_per_sample,
          .draws = random_sets,
          .work_key = key_of_options,
          .family = Family::kFaithfulness,
          .paper = "Bhatt et al., 2020"};
}

ScoreKind faithfulness_estimate_score() {
  return {.about = {"faithfulness_estimate",
                    "correlation with the drops on removing each feature alone",
                    {step_option(), output_option({"logit", "probability"}), baseline_option(), inert_option(),
                     seed_option()},
                    {},
                    /*revision=*/2},
          .work = pass_per_step,
          .run = faithfulness_estimate,
          .draws = single_sets,
          .optimum = drops_if_single,
          .work_key = key_of_effects,
          .family = Family::kFaithfulness,
          .paper = "Alvarez-Melis and Jaakkola, 2018"};
}

ScoreKind leave_one_out_tau_score() {
  return {.about = {"leave_one_out_tau",
                    "Kendall's tau with the drops on removing each feature alone",
                    {output_option(), baseline_option(), inert_option()},
                    {},
                    /*revision=*/2},
          .work = pass_per_feature,
          .run = leave_one_out_tau,
          .optimum = drops_if_single,
          .work_key = key_of_effects,
          .family = Family::kFaithfulness,
          .paper = "Jain and Wallace, 2019"};
}

ScoreKind monotonicity_correlation_score() {
  return {.about = {"monotonicity_correlation",
                    "rank correlation of sizes with the squared change on filling each feature alone",
                    {step_option(), count_option("samples", 100, "uniform fills"), output_option(),
                     text_option("baseline", "auto",
                                 "uniform, or a baseline; auto is uniform on an image, and else the run's"),
                     inert_option(), seed_option()},
                    {},
                    /*revision=*/2},
          .work =
              [](const Probe& probe, const Options& options, const MethodChoice* method) {
                return pass_per_step(probe, options, method) *
                       (fills_at_random(probe, options) ? options.number("samples") : 1);
              },
          .run = monotonicity_correlation,
          .optimum = changes_if_single,
          .work_key = key_of_effects,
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
          .optimum = features_that_matter,
          .work_key = key_of_effects,
          .family = Family::kAxioms,
          .paper = "Nguyen and Rodríguez Martínez, 2020"};
}

}  // namespace incompat::detail
