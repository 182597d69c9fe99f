#pragma once

#include <map>

#include "incompat/model/features.hpp"

namespace incompat {

/// A user's own attribution method: a map for each feature, pixel or entry, given an input and the target.
using Explainer = std::function<Array(const Input& input, Index target)>;

struct ProbeOptions {
  std::string features{};                  ///< as Features takes it
  std::optional<Array> labels{};           ///< a label map, in place of `features`
  std::string baseline = "zero";           ///< or a number, mean, blur, blur:SIGMA, or the path of an array or image
  std::optional<Array> baseline_values{};  ///< in place of `baseline`
  std::optional<Index> target{};           ///< the predicted class, or the likeliest detection, when empty
  std::string output{};                    ///< logit, probability or detection; the model's own when empty
  std::vector<double> box{};               ///< x1, y1, x2, y2 and class of a detection to explain
  std::uint64_t seed = 0;
  std::optional<Index> batch{};  ///< chosen from the input's size and the device when empty

  /// These can be named wherever a method can.
  std::map<std::string, Explainer> explainers{};

  /// Called after each batch with the work that it took, in forward passes. It may throw to stop the run.
  std::function<void(double)> on_work{};
};

/// What is explained.
struct Target {
  Index index = 0;
  Index predicted = 0;
  std::string label;
  std::string output;  ///< logit, probability or detection
  std::optional<double> probability;
  std::vector<double> box;
};

enum class Reading : std::uint8_t { kChosen, kOwn, kProbability };

/// A model at one input, as a function of its features:
///
///     v(z) = f(baseline + z * (input - baseline)),    z in [0, 1]^d.
///
/// Methods and metrics reach the model only through this. It batches their calls, refuses NaN, and never runs a mask
/// twice. The model must outlive it.
class Probe {
 public:
  /// Writes input i of a series into the row that it is given.
  using Fill = std::function<void(Index i, Eigen::Ref<Eigen::RowVectorXd> row)>;

  Probe(Model& model, Input input, const ProbeOptions& options = {});

  [[nodiscard]] const ModelInfo& model() const;
  [[nodiscard]] const Input& input() const { return input_; }
  [[nodiscard]] const Vector& baseline() const;
  [[nodiscard]] const Features& features() const;
  [[nodiscard]] const Target& target() const;
  [[nodiscard]] const ProbeOptions& options() const;
  [[nodiscard]] bool has_gradients() const;

  /// The features that differ from the baseline somewhere. The others are inert.
  [[nodiscard]] std::vector<Index> active(const Features& features) const;

  /// v(1) and v(0).
  [[nodiscard]] double value();
  [[nodiscard]] double base_value();

  /// v at each row, for the run's own features or any others.
  [[nodiscard]] Vector values(const BitRows& kept, const Features& features, Reading reading = Reading::kChosen);
  [[nodiscard]] Vector values(const Rows& kept, const Features& features);

  /// f, or its gradient, at each of a series of inputs.
  [[nodiscard]] Vector values_at(Index count, const Fill& fill);
  void gradients_at(Index count, const Fill& fill, const std::function<void(Index, const Vector&)>& take);

  [[nodiscard]] const Vector& gradient();
  [[nodiscard]] LayerGradient layer_gradient(const std::string& layer);

  /// The same model, target, features, baseline and random streams at other values.
  [[nodiscard]] Probe moved_to(Vector values) const;

  /// The key of a named random stream. It depends on the seed and on the input's values, and on nothing else.
  [[nodiscard]] std::uint64_t stream(std::string_view name) const;

  [[nodiscard]] Index batch() const;
  [[nodiscard]] Index forward_passes() const;  ///< those with a gradient included
  [[nodiscard]] Index gradient_passes() const;

  /// What the user should know about how this input was treated. A notice is kept once.
  void notice(const std::string& text);
  [[nodiscard]] const std::vector<std::string>& notices() const;

 private:
  struct Shared;
  struct Memory;

  Probe(std::shared_ptr<Shared> shared, Input input);

  template <class Run>
  [[nodiscard]] Vector remembered(const std::vector<std::uint64_t>& keys, Reading reading, const Run& run);
  [[nodiscard]] Scene scene_for(const Features& features, Index mask_width) const;
  [[nodiscard]] std::vector<std::uint64_t> keys_of(const BitRows& kept, const Features& features) const;

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Memory> memory_;
  Input input_;
};

}  // namespace incompat
