#pragma once

#include <array>

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

[[nodiscard]] bool explains_a_detection(const ModelInfo& info, const ProbeOptions& options);

/// From a model's outputs to the one number f that is explained.
class Readout {
 public:
  /// Settles the target and the kind of output from the model's answers at the input and at the baseline.
  Readout(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input, const Outputs& at_baseline);

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] bool is_detection() const { return reference_.size() > 0; }

  /// Whether the probability is our own softmax or sigmoid of the outputs.
  [[nodiscard]] bool has_link() const { return link_ != Link::kNone; }

  /// Says what the outputs were taken for; empty when they are plain logits.
  [[nodiscard]] const std::string& notice() const { return notice_; }

  /// The model's own output, and the probability.
  [[nodiscard]] std::array<double, 2> read(const Outputs& outputs, Index row) const;
  [[nodiscard]] int position_of(Reading reading) const;

  /// The gradient of f with respect to the outputs.
  [[nodiscard]] Rows weights(const Rows& outputs) const;

 private:
  enum class Link : std::uint8_t { kNone, kSoftmax, kSigmoid };

  void choose_class(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input, bool probabilities);
  void choose_detection(const ModelInfo& info, const ProbeOptions& options, const Outputs& at_input);
  [[nodiscard]] Vector probabilities_of(const Vector& outputs) const;
  [[nodiscard]] double match(const Outputs& outputs, Index row) const;

  Target target_;
  Index outputs_ = 0;
  Link link_ = Link::kNone;
  bool on_probability_ = false;
  Vector reference_;  ///< the detection to explain
  std::string notice_;
};

}  // namespace incompat::detail
