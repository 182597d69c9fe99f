/// How much of a model's outputs is rounding.
///
/// Outputs arrive as doubles, whatever the model computed in, but they keep its marks: a number that was rounded to p
/// bits has no more than p, and a difference of larger numbers is a multiple of their last place. Exact outputs, such
/// as counts and votes, have few bits too. They show themselves by not filling a type's bits, or by growing longer when
/// features are kept in part. Where outputs vary by little beside their level, their noise is also measured, from the
/// second differences along a short line.
#pragma once

#include "probe/readout.hpp"

namespace incompat::detail {

/// Returns evenly spaced blends, so close together that a model is linear along them. Their amounts are irregular, so
/// that exact outputs fill their type's bits.
[[nodiscard]] Rows blends_on_a_line(Index features);

/// The bits that a series of numbers has used.
class BitsSeen {
 public:
  /// What is known of the numbers besides their bits.
  struct Evidence {
    std::optional<int> declared_bits;  ///< of a short type that the model says it computes in
    bool blended = false;              ///< some of them are outputs on partly kept features
  };

  void add(double number);

  /// The absolute rounding error of one of the numbers.
  [[nodiscard]] double error(const Evidence& evidence) const;

  /// Whether outputs on partly kept features could change that by enough to matter.
  [[nodiscard]] bool is_ambiguous(const Evidence& evidence) const;

  [[nodiscard]] double largest() const { return std::max(std::abs(low_), std::abs(high_)); }

 private:
  /// The significant bits of the type that the numbers are taken to be rounded to.
  [[nodiscard]] int bits_of_type(const Evidence& evidence) const;
  [[nodiscard]] bool fills_short_type(int bits, bool blended) const;

  /// The bits from the highest that any number has set to the lowest.
  [[nodiscard]] int span() const { return std::ilogb(largest()) - lowest_place_ + 1; }

  int most_bits_ = 0;                                   ///< significant ones, in any single number
  int lowest_place_ = std::numeric_limits<int>::max();  ///< every number is a multiple of 2 to this power
  double low_ = 0;
  double high_ = 0;
  bool is_empty_ = true;
};

/// The numbers in a row of outputs whose bits show its rounding. Each is NaN where the row has none.
struct GaugeSample {
  double own = NAN;    ///< the target's output, or a detector's largest number
  double rival = NAN;  ///< the largest other output, which moves a softmax as much
};

[[nodiscard]] GaugeSample gauge_sample(const Readout& readout, const Outputs& outputs, Index row);

/// The rounding error of the numbers that a Readout takes from a model's outputs.
class RoundingGauge {
 public:
  /// Takes note of a row of outputs, and of what was read from it.
  void add(const Readout& readout, const Readings& readings, const GaugeSample& sample);

  [[nodiscard]] bool wants_blends(const ModelInfo& model) const;

  /// Takes the model's own outputs on `blends_on_a_line`, after `add` has seen them, or none if the game refused them.
  void tried_blends(const std::vector<double>& along_line);

  /// Takes the standard deviation of a random model's answers, which hides as much as a rounding error of that size.
  void allow_for_noise(double deviation) { model_noise_ = deviation; }

  /// Says that the output is a log-probability, whose log-odds have this error.
  void allow_for_log_odds(double error) { error_of_log_odds_ = error; }

  /// The largest error in any value so far, and the error in one value.
  [[nodiscard]] double largest_error(const ModelInfo& model, const Readout& readout, Reading reading) const;
  [[nodiscard]] Vector errors_in(const ModelInfo& model, const Readout& readout, Reading reading,
                                 const Vector& values) const;

 private:
  [[nodiscard]] BitsSeen::Evidence evidence_from(const ModelInfo& model) const;

  BitsSeen own_;
  BitsSeen rivals_;
  Readings largest_{};
  double nearest_half_ = 0;  ///< of the probabilities, where a softmax is steepest
  double measured_noise_ = 0;
  double model_noise_ = 0;
  double error_of_log_odds_ = 0;
  bool tried_blends_ = false;
  bool blended_ = false;
};

}  // namespace incompat::detail
