/// Metrics, which are quadratic forms of an attribution, and scores, which are any other measure of one.
///
///     Probe probe(*model, input);
///     const Vector phi = explain(probe, "occlusion").values;
///     const double infidelity = measure(probe, "deletion_infidelity:p=0.5").form.form()(phi);
///     const double area = score(probe, "deletion_auc", phi).value.value();
#pragma once

#include "incompat/analysis/correlation_draws.hpp"
#include "incompat/analysis/finding.hpp"
#include "incompat/attribution/explain.hpp"

namespace incompat {

/// A quadratic metric. An option named `samples` is its number of draws: the run settles it if it is "auto", and raises
/// it to narrow an interval.
struct Metric {
  About about;
  bool ranks_methods = true;  ///< false for one that would always favour the method that it refers to
  WorkEstimate work{};
  std::function<SampledForm(Probe&, Options&)> run{};

  /// Makes it remove each feature with this chance. A sweep over p calls this, where it is set, and else sets
  /// the option.
  std::function<void(Options&, const OptionValue& rate)> set_rate{};

  /// Each draw's target is a change in the model's output. The form then carries the outputs' rounding, and is starved
  /// if hardly any draw had an effect.
  bool targets_are_effects = false;
};

using MetricChoice = Choice<Metric>;

struct Measured {
  SampledForm form;
  Settings settings{};
};

/// The quadratic form of a metric at the probe's input. The metric is named with its options, as in
/// "deletion_infidelity:p=0.5"; docs/metrics.md lists them. `samples` serves a mask or noise metric that has no such
/// option of its own.
[[nodiscard]] Measured measure(Probe& probe, const std::string& metric, Index samples = 1024);
[[nodiscard]] Measured measure(Probe& probe, const MetricChoice& metric, Index samples = 1024);

/// What a score of the data set keeps of one input, and how the summary makes a value of all inputs' records.
struct DataSetRecord {
  enum class Reduction : std::uint8_t {
    /// The share of an input's neighbours that are predicted as it is. They lie within `reach` of the largest distance
    /// between two records, each value in units of its spread.
    kNeighboursAgree,
    kEqualsAgree,  ///< the same among the inputs whose records are equal
    kCorrelation,  ///< the values come in pairs: the mean over the pairs of their correlation across the inputs
  };

  Reduction reduction = Reduction::kCorrelation;
  Vector values{};
  double reach = 0;
};

/// A score that is not a quadratic form.
struct Score {
  std::optional<double> value{};
  std::string reason{};  ///< why there is no value
  bool higher_is_better = false;
  Settings settings{};

  /// For a curve: the share of the features moved, and the output there. For a randomisation test: the share of the
  /// layers, and the correlation.
  Vector fractions{};
  Vector curve{};

  /// mu_fidelity: the most that any attribution can reach on the same draws.
  std::optional<double> ceiling{};

  /// For a score on random draws: the jackknife's pseudo-values, one for each group of draws. Their spread gives its
  /// interval, and that of its gap to another attribution's on the same draws.
  Vector pseudo_values{};

  /// For a score of the ranking: the order that was scored, or one of those that its ties allow.
  std::vector<Index> order{};

  std::optional<DataSetRecord> record{};  ///< from a score of the data set, in place of a value
};

/// With S_k the k highest features, a score of the ranking is the sum over k of weights[k] * v(S_k).
struct RankingTerms {
  Vector weights;        ///< for each k from 0 to the number of features
  bool removes = false;  ///< v is read with S_k removed, and the rest kept
  Reading reading = Reading::kChosen;

  std::string baseline{};  ///< in place of the run's, named as in ProbeOptions

  /// These are ranked in place of the features, by the sum of the attribution over each, or by its mean.
  std::optional<Features> cells{};
  bool averages = false;
  bool by_size = false;  ///< the ranking is of absolute values

  /// In place of the model, v(S) is the sum of these over S. Its best order then takes no pass.
  Vector gains{};

  /// Or v is this function of masks, at so many passes for each. Scores with one `source` have the same function.
  std::function<Vector(const BitRows& kept)> values{};
  std::string source{};
  Index passes_per_mask = 1;

  /// Tied values take one order at random. Otherwise the score is the mean over their orders, which takes more passes.
  bool breaks_ties = false;
};

/// What a score is given.
struct Scored {
  const Vector* attribution;             ///< one value for each feature
  const MethodChoice* method = nullptr;  ///< that made it; null for a fixed map

  /// All that will be scored on this input, so that the first can do for them what they share.
  const std::vector<Scored>* beside = nullptr;
};

/// What a score asks of an attribution.
enum class Family : std::uint8_t {
  kOther,
  kFaithfulness,
  kRobustness,
  kLocalisation,
  kComplexity,
  kRandomisation,
  kAxioms
};

/// "other", "faithfulness", and so on.
[[nodiscard]] std::string to_string(Family family);

/// A score throws this where it cannot apply. It then has no value, with these words as the reason.
class Inapplicable : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

/// A score sets `run`, `terms` or `draws`. With `terms` or `draws` it needs no `run`, and its best is solved for. With
/// `run` alone, its best is sought among the methods, the other scores' optima, and blends of them.
struct ScoreKind {
  /// What `run` looks at.
  enum class Of : std::uint8_t {
    kAttribution,
    kConcentration,  ///< only the sizes of its values, and one value that holds everything is best
    kExplainer,      ///< the method, at other inputs or models, so one attribution has no value and there is no best
    kDataSet,        ///< all inputs together: it gives a record for each, and there is no best
    kGiven,          ///< nothing: its values were computed elsewhere
  };

  About about;
  bool higher_is_better = true;

  /// About how many forward passes it takes, for the progress bar. The method is null for a fixed map.
  std::function<double(const Probe&, const Options&, const MethodChoice*)> work{};

  /// Gives the value, or the reason why there is none. The direction and the settings are filled in afterwards.
  std::function<Score(Probe&, Options&, const Scored&)> run{};
  Of of = Of::kAttribution;

  /// For a score of the ranking.
  std::function<RankingTerms(const Probe&, Options&)> terms{};

  /// For a correlation. One with a `run` may give none for some of its options.
  std::function<std::optional<CorrelationDraws>(Probe&, Options&)> draws{};

  /// One with both a `run` and `terms` may say for which options the terms hold.
  std::function<bool(const Options&)> has_terms{};

  /// For a score with a `run`: an attribution that none beats, if one is known.
  std::function<std::optional<Vector>(Probe&, Options&)> optimum{};

  /// Work that has one key is done once for an input, whichever score or method asks for it.
  std::function<std::string(const Options&, const MethodChoice*)> work_key{};

  Family family = Family::kOther;
  std::string paper{};

  /// Whether one attribution has a value, so that some attribution is best.
  [[nodiscard]] bool has_best() const { return of == Of::kAttribution || of == Of::kConcentration; }
};

using ScoreChoice = Choice<ScoreKind>;

/// Scores an attribution, one value for each feature. The sensitivity scores run its method again at nearby inputs,
/// so they need `method`.
[[nodiscard]] Score score(Probe& probe, const std::string& name, const Vector& attribution,
                          const std::string& method = {});
[[nodiscard]] Score score(Probe& probe, const ScoreChoice& kind, const Scored& scored);

/// The value of an option of type kReference: a method, with + before each of its own options, or else a file.
struct Reference {
  /// "auto" gives gradient_input, or occlusion without gradients.
  [[nodiscard]] static Reference in(const Probe& probe, const Options& options,
                                    const std::string& option = "reference");

  /// The method's attribution, or the file's map pooled to the features.
  [[nodiscard]] Vector attribution(Probe& probe) const;

  std::optional<MethodChoice> method{};
  std::filesystem::path file{};
};

}  // namespace incompat
