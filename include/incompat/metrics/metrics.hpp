/// Defines and runs metrics, which are quadratic forms of an attribution, and scores, which are any other measure.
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

/// A quadratic metric. If it has an option named `samples`, that is its number of draws: a run settles it when it is
/// "auto", and raises it to narrow an interval.
struct Metric {
  About about;
  bool ranks_methods = true;  ///< false for one that would always favour the method that it refers to
  WorkEstimate work{};
  std::function<SampledForm(Probe&, Options&)> run{};

  /// Optional: sets the options so that each feature is removed with probability `rate`. A sweep over p calls this
  /// instead of setting the option p.
  std::function<void(Options&, const OptionValue& rate)> set_rate{};

  /// Set this if each draw's target is a change in the model's output. The form then carries the outputs' rounding
  /// error, and is marked as starved if almost no draw had an effect.
  bool targets_are_effects = false;
};

using MetricChoice = Choice<Metric>;

struct Measured {
  SampledForm form;
  Settings settings{};
};

/// Returns a metric's quadratic form at the probe's input. The metric is named with its options, as in
/// "deletion_infidelity:p=0.5"; docs/metrics.md lists them. `samples` applies where the metric's own is "auto".
[[nodiscard]] Measured measure(Probe& probe, const std::string& metric, Index samples = 1024);
[[nodiscard]] Measured measure(Probe& probe, const MetricChoice& metric, Index samples = 1024);

/// One input's contribution to a score of the whole data set, and how the summary reduces all the records to a value.
struct DataSetRecord {
  enum class Reduction : std::uint8_t {
    /// The fraction of an input's neighbours that have its predicted class. Neighbours lie within `reach` times the
    /// largest distance between two records, with each value in units of its spread.
    kNeighboursAgree,
    kEqualsAgree,  ///< that fraction, among the inputs with an equal record
    kCorrelation,  ///< the values are pairs; each pair is correlated across the inputs, and the mean is taken
  };

  Reduction reduction = Reduction::kCorrelation;
  Vector values{};
  double reach = 0;
};

/// The result of one score on one attribution.
struct Score {
  std::optional<double> value{};
  std::string reason{};  ///< why there is no value
  bool higher_is_better = false;
  Settings settings{};

  /// A removal curve has the fractions of the features moved, and the output at each. A randomisation test has the
  /// fractions of the layers randomised, and the correlation at each.
  Vector fractions{};
  Vector curve{};

  /// Only mu_fidelity sets this: the highest value that any attribution can reach on the same draws.
  std::optional<double> ceiling{};

  /// A score on random draws gives a jackknife pseudo-value for each group of draws. They yield its confidence
  /// interval, and that of its difference from another attribution's score on the same draws.
  Vector pseudo_values{};

  /// A ranking score gives the order that it scored. With ties, this is one of the possible orders.
  std::vector<Index> order{};

  std::optional<DataSetRecord> record{};  ///< a score of the data set gives this instead of a value
};

/// Defines a ranking score: the sum over k of weights[k] * v(S_k), where S_k holds the k highest features.
struct RankingTerms {
  Vector weights;        ///< for each k from 0 to the number of features
  bool removes = false;  ///< if true, v removes S_k and keeps the rest; otherwise it keeps only S_k
  Reading reading = Reading::kChosen;

  std::string baseline{};  ///< replaces the run's baseline; written as in ProbeOptions

  /// If set, these cells are ranked instead of the features, by the attribution's sum over each.
  std::optional<Features> cells{};
  bool averages = false;  ///< cells are ranked by their mean instead
  bool by_size = false;   ///< ranks by absolute value

  /// If set, v(S) is the sum of these over S, and the model is never run.
  Vector gains{};

  /// If set, v is this function of the masks, and costs `passes_per_mask` for each. Scores with the same `source` must
  /// have the same function, since they share its results.
  std::function<Vector(const BitRows& kept)> values{};
  std::string source{};
  Index passes_per_mask = 1;

  /// If true, ties take one random order. Otherwise the score is the mean over tied orders, which takes more passes.
  bool breaks_ties = false;
};

/// The attribution that is being scored.
struct Scored {
  const Vector* attribution;             ///< one value for each feature
  const MethodChoice* method = nullptr;  ///< the method that made it; null for a fixed map

  /// Optional: all the attributions that will be scored on this input, so that work they share is done once.
  const std::vector<Scored>* beside = nullptr;
};

/// The property of an attribution that a score tests.
enum class Family : std::uint8_t {
  kOther,
  kFaithfulness,
  kRobustness,
  kLocalisation,
  kComplexity,
  kRandomisation,
  kAxioms
};

/// Returns "other", "faithfulness", and so on.
[[nodiscard]] std::string to_string(Family family);

/// A score throws this when it does not apply. The score then has no value, and the message becomes the reason.
class Inapplicable : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

/// Defines a score. Set at least one of `run`, `terms` and `draws`. With `terms` or `draws`, the best attribution is
/// solved for. With `run` alone, it is sought among the methods, the other scores' optima, and blends of them.
struct ScoreKind {
  /// What the score's value depends on.
  enum class Of : std::uint8_t {
    kAttribution,
    kConcentration,  ///< only the magnitudes; an attribution with one non-zero value is best
    kExplainer,      ///< the method, run again on other inputs or models; there is no best attribution
    kDataSet,        ///< all inputs together, each giving a record; there is no best attribution
    kGiven,          ///< values that the user computed elsewhere
  };

  About about;
  bool higher_is_better = true;

  /// Estimates the forward passes for one attribution. The method is null for a fixed map.
  std::function<double(const Probe&, const Options&, const MethodChoice*)> work{};

  /// Returns the value, or the reason why there is none. The library fills in `higher_is_better` and `settings`.
  std::function<Score(Probe&, Options&, const Scored&)> run{};
  Of of = Of::kAttribution;

  /// Defines a ranking score.
  std::function<RankingTerms(const Probe&, Options&)> terms{};

  /// Defines a correlation score. A score that also has `run` may return nothing for some options.
  std::function<std::optional<CorrelationDraws>(Probe&, Options&)> draws{};

  /// Optional, for a score with both `run` and `terms`: whether the terms apply with these options.
  std::function<bool(const Options&)> has_terms{};

  /// Optional, for a score with `run`: returns a best attribution, if one is known.
  std::function<std::optional<Vector>(Probe&, Options&)> optimum{};

  /// Optional: names the work. Estimates with the same key count once for an input, since that work is shared.
  std::function<std::string(const Options&, const MethodChoice*)> work_key{};

  Family family = Family::kOther;
  std::string paper{};

  /// Returns whether the score is a function of one attribution, so that a best attribution exists.
  [[nodiscard]] bool has_best() const { return of == Of::kAttribution || of == Of::kConcentration; }
};

using ScoreChoice = Choice<ScoreKind>;

/// Scores an attribution that has one value for each feature. Scores of the explainer, such as max_sensitivity, run the
/// method again, so they need `method`.
[[nodiscard]] Score score(Probe& probe, const std::string& name, const Vector& attribution,
                          const std::string& method = {});
[[nodiscard]] Score score(Probe& probe, const ScoreChoice& kind, const Scored& scored);

/// The value of an option of type kReference: a file, or a method with + before each option, as in "hsic+samples=200".
struct Reference {
  /// Reads the option. "auto" means gradient_input, or occlusion for a model without gradients.
  [[nodiscard]] static Reference in(const Probe& probe, const Options& options,
                                    const std::string& option = "reference");

  /// Returns the method's attribution, or the file's map pooled to the features.
  [[nodiscard]] Vector attribution(Probe& probe) const;

  std::optional<MethodChoice> method{};
  std::filesystem::path file{};
};

}  // namespace incompat
