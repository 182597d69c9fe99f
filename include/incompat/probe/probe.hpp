/// A probe is how methods, metrics and scores reach a model: as one number, which depends on the features that are
/// kept.
///
///     Probe probe(*model, input, {.features = "grid:4", .baseline = "blur"});
///     BitRows kept(1, probe.features().count());
///     kept.set(0, 5);  // one cell alone
///     const double gain = probe.values(kept, probe.features())[0] - probe.base_value();
#pragma once

#include <map>

#include "incompat/probe/features.hpp"
#include "incompat/probe/game.hpp"

namespace incompat {

struct Method;

namespace detail {
class ModelVariants;
struct Kin;
}  // namespace detail

/// A user's own attribution method: a map for each feature, pixel or entry, given an input and the target.
using Explainer = std::function<Array(const Input& input, Index target)>;

/// One that is handed the model, and so can be run on a copy with random weights.
using ModelExplainer = std::function<Array(Model& model, const Input& input, Index target)>;

struct ProbeOptions {
  // These four and `background` make the game for a Model, and say nothing to a Game of your own.
  std::string features{};                  ///< as Features takes it
  std::optional<Array> labels{};           ///< a label map, in place of `features`
  std::string baseline = "zero";           ///< or a number, mean, min, max, blur[:SIGMA], road[:SIGMA], or a file
  std::optional<Array> baseline_values{};  ///< in place of `baseline`

  std::optional<Index> target{};  ///< the predicted class, or the likeliest detection, when empty
  std::string output{};           ///< logit, probability, log_odds, log_probability or detection
  std::vector<double> box{};      ///< x1, y1, x2, y2 and class of a detection to explain
  std::uint64_t seed = 0;
  std::optional<Index> batch{};  ///< chosen from the input's size and the device when empty

  /// These can be named wherever a method can. For one with options or traits, see Registry.
  std::map<std::string, Explainer> explainers{};

  /// Called after each batch with the work that it took, in forward passes. It may throw to stop the run.
  std::function<void(double)> on_work{};

  /// What the outputs are, where the model does not say: logits, probabilities, independent_logits,
  /// independent_probabilities or values.
  std::string returns{};

  /// In place of a baseline: the removed features take the values of each of these in turn, and the outputs are
  /// averaged. `find_inputs` and `inputs_in` make such a list.
  std::vector<InputSource> background{};

  Spelling spelling = as_flag;  ///< of the arguments that notices name

  std::optional<Region> region{};  ///< for the scores of localisation; a report takes `ReportOptions::regions`
  std::map<std::string, ModelExplainer> model_explainers{};

  /// For the library's own use: the copies of the model that a run's inputs share, and Python's methods of a probe.
  std::shared_ptr<detail::ModelVariants> variants{};
  std::vector<std::shared_ptr<const Method>> methods{};
};

/// What is explained.
struct Target {
  Index index = 0;
  Index predicted = 0;
  std::string label;
  std::string output;  ///< as in the options, or "value" for a model that has no probabilities
  std::optional<double> probability;
  std::vector<double> box;
};

/// Which number is read from the outputs: the one that `output` chose, the model's own, the probability, or 1
/// where the target is the likeliest class and 0 elsewhere.
enum class Reading : std::uint8_t { kChosen, kOwn, kProbability, kIsPredicted };

/// A game, read as a function v of its features. For a Model,
///
///     v(z) = f(baseline + z * (input - baseline)),    z in [0, 1]^d.
///
/// It batches the calls, refuses NaN, and keeps a pool of masks, so that none is run twice. Copies share all of that.
class Probe {
 public:
  /// Writes input i of a series into the row that it is given. While a model on a device runs, it is called from
  /// another thread, so it must not use the probe's model.
  using Fill = std::function<void(Index i, Eigen::Ref<Eigen::RowVectorXd> row)>;

  /// The model must outlive the probe.
  Probe(Model& model, Input input, const ProbeOptions& options = {});
  explicit Probe(std::shared_ptr<Game> game, const ProbeOptions& options = {});

  [[nodiscard]] Game& game() const;
  [[nodiscard]] const ModelInfo& model() const;
  [[nodiscard]] const Features& features() const;
  [[nodiscard]] const Target& target() const;
  [[nodiscard]] Index classes() const;  ///< how many targets there are to choose from
  [[nodiscard]] const ProbeOptions& options() const;
  [[nodiscard]] Abilities abilities() const;
  [[nodiscard]] bool has_gradients() const { return abilities().gradients; }

  /// A game without a tensor has the shape and the names of its list of features here, and no values.
  [[nodiscard]] const Input& input() const;

  /// The features whose removal changes the input. The others are inert.
  [[nodiscard]] std::vector<Index> active(const Features& features) const;

  /// The share of each feature that lies in the region; empty without one.
  [[nodiscard]] const Vector& region() const;

  /// v(1) and v(0).
  [[nodiscard]] double value();
  [[nodiscard]] double base_value();

  /// v at each row, for the run's own features or any others. Shares between 0 and 1 need `Abilities::blending`.
  [[nodiscard]] Vector values(const BitRows& kept, const Features& features, Reading reading = Reading::kChosen);
  [[nodiscard]] Vector values(const Rows& kept, const Features& features, Reading reading = Reading::kChosen);

  /// Several readings of masks on the run's own features, one in each column. The pool is read, but it keeps the new
  /// masks only if `keep` is set: an enumeration has millions, and holds them itself.
  [[nodiscard]] Matrix readings(const BitRows& kept, const std::vector<Reading>& wanted, bool keep);

  /// The pool: each mask on the run's own features that has been run, for up to 4,096 features. `values` reads them
  /// without a pass.
  [[nodiscard]] BitRows masks_run() const;

  /// Runs masks again, outside the pool and the count of passes. The columns are the own output and the probability.
  [[nodiscard]] Matrix replay(const BitRows& kept) const;

  // What follows needs `Abilities::entries`, or gradients.
  [[nodiscard]] const Vector& baseline() const;  ///< a background's mean
  [[nodiscard]] const Rows& background() const;  ///< the baseline alone, if there is none

  /// f, or its gradient, at each of a series of inputs.
  [[nodiscard]] Vector values_at(Index count, const Fill& fill, Reading reading = Reading::kChosen);
  void gradients_at(Index count, const Fill& fill, const std::function<void(Index, const Vector&)>& take);

  [[nodiscard]] const Vector& gradient();
  [[nodiscard]] LayerGradient layer_gradient(const std::string& layer);

  /// The same model, target, features, baseline and random streams at other values.
  [[nodiscard]] Probe moved_to(Vector values) const;

  /// The key of a named random stream. It depends on the seed and on the game's identity, and on nothing else.
  [[nodiscard]] std::uint64_t stream(std::string_view name) const;

  [[nodiscard]] Index batch() const;
  [[nodiscard]] Index forward_passes() const;  ///< those with a gradient included
  [[nodiscard]] Index gradient_passes() const;

  /// Whether the model gave the same answer twice at the input.
  [[nodiscard]] bool is_steady() const;

  /// The absolute size of the rounding error in one value, judged from the values read so far. Two values closer than a
  /// small multiple of it cannot be told apart. Where so few bits vary that they do not show it, 16 passes on partly
  /// kept features settle it, once.
  [[nodiscard]] double rounding(Reading reading = Reading::kChosen) const;

  /// The root mean square of that error over these values. A probability near 0 has much less than one near 1/2.
  [[nodiscard]] double rounding_in(const Vector& values) const;

  /// The same over the values that `work` reads from this probe and from its copies; 0 if it reads none.
  [[nodiscard]] double rounding_during(const std::function<void()>& work);

  /// What the user should know about how this input was treated. A notice is kept once.
  void notice(const std::string& text, Severity severity = Severity::kNote);
  [[nodiscard]] const std::vector<Notice>& notes() const;
  [[nodiscard]] const std::vector<std::string>& notices() const;  ///< the lines of `notes`

 private:
  friend struct detail::Kin;
  struct Shared;
  struct AtInput;

  Probe(std::shared_ptr<Shared> shared, std::shared_ptr<AtInput> here);

  void read_both_ends();
  void settle_rounding() const;
  void check_batching();
  void show_guess(Reading reading);
  template <class Play>
  [[nodiscard]] Vector pooled(const std::vector<std::uint64_t>& keys, Reading reading, const Play& play);

  std::shared_ptr<Shared> shared_;  ///< with the probes that `moved_to` makes
  std::shared_ptr<AtInput> here_;
};

}  // namespace incompat
