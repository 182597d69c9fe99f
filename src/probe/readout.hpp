#pragma once

#include <array>

#include "incompat/probe/probe.hpp"
#include "probe/output_reach.hpp"

namespace incompat::detail {

/// What was read from one row of outputs: the model's own number, the probability, the logarithm that was asked for,
/// and whether the target is the likeliest class.
using Readings = std::array<double, 4>;

[[nodiscard]] bool explains_a_detection(const ModelInfo& info, const ProbeOptions& options);

/// Refuses an `output` or a `returns` that is no such word.
void require_output_words(const ProbeOptions& options);

/// Runs the model at other inputs, to find how far its outputs reach beyond these rows.
using Explore = std::function<OutputReach(const Rows& seen)>;

/// Turns a row of a model's outputs into the one number f that is explained.
class Readout {
 public:
  /// A probability under this has no logarithm that means anything, as when no tree of a forest votes for a class.
  static constexpr double kLeastProbability = 1e-12;

  /// Settles the target and the kind of output from the model's answers at the input and at the baseline. `explore` is
  /// called only if those leave the kind open.
  Readout(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input, const Outputs& at_baseline,
          const Explore& explore);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Index classes() const { return is_binary_ ? 2 : outputs_; }
  [[nodiscard]] bool is_detection() const { return reference_.size() > 0; }

  /// A readout of the same quantity for another class.
  [[nodiscard]] Readout aimed_at(Index target) const;

  /// The target's place in a row of outputs.
  [[nodiscard]] Index column() const { return is_binary_ ? 0 : target_.index; }

  /// Whether the probability is our own softmax or sigmoid of the outputs, or the model's own number.
  [[nodiscard]] bool has_link() const { return has_link_; }
  [[nodiscard]] bool reads_probabilities() const { return reads_probabilities_; }

  [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }

  /// Refuses a reading that depends on the kind of the outputs, if that is in doubt.
  void require_settled(Reading reading) const;

  /// Whether a function's one number stands in for a probability.
  [[nodiscard]] bool is_bare_number() const { return is_bare_number_; }

  [[nodiscard]] Readings read(const Outputs& outputs, Index row) const;
  [[nodiscard]] int position_of(Reading reading) const;

  /// Whether the logarithm among these readings is that of `kLeastProbability`, and not of the model's.
  [[nodiscard]] bool is_cut_off(const Readings& readings) const;

  /// The gradient of f with respect to the outputs.
  [[nodiscard]] Rows weights(const Rows& outputs) const;

  /// The gradient of a rising function of a reading, which does not vanish as a probability nears 0 or 1.
  [[nodiscard]] Rows unsaturated_weights(const Rows& outputs, Reading reading) const;

 private:
  enum class Quantity : std::uint8_t { kOwn, kProbability, kLogOdds, kLogProbability };
  using Row = Eigen::Ref<const Eigen::RowVectorXd>;

  [[nodiscard]] OutputKind settle_kind(const ModelInfo& info, const ProbeOptions& options, const Rows& ends,
                                       const Explore& explore);
  [[nodiscard]] OutputKind kind_of_one_output(const ModelInfo& info, const ProbeOptions& options, const Rows& ends,
                                              const Explore& explore);
  void settle_quantity(OutputKind kind, const ProbeOptions& options);
  void choose_class(const ModelInfo& info, const ProbeOptions& options, OutputKind kind, const Row& at_input);

  /// The model's own number for the target, which for class 0 of a binary model is the opposite of its output.
  [[nodiscard]] double own_in(const Row& outputs) const;
  [[nodiscard]] double is_predicted_in(const Row& outputs) const;
  [[nodiscard]] double probability_of_others(const Row& outputs) const;
  [[nodiscard]] double log_odds_from_logits(const Row& outputs) const;
  [[nodiscard]] Eigen::RowVectorXd gradient_of_log_odds(const Row& outputs) const;

  // In detection.cpp.
  void choose_detection(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input);
  [[nodiscard]] double match(const Outputs& outputs, Index row) const;

  Target target_;
  Index outputs_ = 0;
  bool has_link_ = false;  ///< it is a softmax if the outputs are exclusive, and else a sigmoid
  Quantity quantity_ = Quantity::kOwn;
  bool reads_probabilities_ = false;
  bool are_exclusive_ = false;  ///< the probabilities of all the outputs sum to 1
  bool is_binary_ = false;      ///< one output stands for two classes, and is class 1's
  Vector reference_;            ///< the detection to explain
  std::vector<Notice> notices_;
  bool is_in_doubt_ = false;  ///< only the model's own number can be read
  bool is_bare_number_ = false;
};

[[nodiscard]] inline std::string label_of(const ModelInfo& info, Index index) {
  return index < std::ssize(info.labels) ? info.labels[index] : "";
}

}  // namespace incompat::detail
