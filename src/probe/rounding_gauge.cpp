#include "probe/rounding_gauge.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace incompat::detail {
namespace {

/// Significant bits. TensorFloat-32 has as many as float16.
constexpr int kBfloat16Bits = 8;
constexpr int kFloat16Bits = 11;
constexpr int kFloat32Bits = 24;
constexpr int kFloat64Bits = 53;

/// Numbers whose sizes differ by this many powers of two, and which all fit a short type, have a floating point.
constexpr int kFloatingPlaces = 3;

/// Numbers that are all multiples of 2^-4 or less may be differences of larger ones. Coarser steps are counts or votes.
constexpr int kCoarsestCancelledPlace = -4;

/// An error that is less than this share of the numbers' range hides nothing that is worth a pass to recover.
constexpr double kHarmlessShare = 1.0 / 4096;

/// A sum of many terms in float32 or float64 is off by a few last places of its partial sums. Short types are summed
/// in float32, and rounded once.
constexpr double kPlacesLostInSums = 4;

/// The line's step moves a float32 by a thousand last places, and its whole length seldom crosses a tree's threshold.
constexpr Index kPointsOnLine = 16;
constexpr double kStepOnLine = 1.0 / 16384;

/// Outputs whose range is less than this share of their level could be a constant with noise, in float32 or longer.
constexpr double kNearlyConstant = 1.0 / 4096;

/// The error is taken as this many standard deviations of the measured noise, since so few points give that roughly.
constexpr double kDeviationsInError = 3;

/// The standard deviation of the noise in values that would otherwise lie on a line. A second difference has 6 times
/// its variance. The two largest are left out, since one true jump would make both.
double noise_along(const std::vector<double>& values) {
  std::vector<double> bends;
  for (std::size_t i = 2; i < values.size(); ++i) {
    bends.push_back(std::abs((values[i] - values[i - 1]) - (values[i - 1] - values[i - 2])));
  }
  std::ranges::sort(bends);
  const Index kept = std::ssize(bends) - 2;
  return kept > 0 ? Eigen::Map<const Vector>(bends.data(), kept).stableNorm() / std::sqrt(6 * kept) : 0;
}

/// The gap between neighbouring numbers of this size in a type.
double last_place(double size, int bits) { return size > 0 ? std::ldexp(1.0, std::ilogb(size) + 1 - bits) : 0; }

std::optional<int> declared_bits(const ModelInfo& model) {
  if (model.precision == "bf16") return kBfloat16Bits;
  if (model.rounding && *model.rounding > kFloat32) return 1 - std::ilogb(*model.rounding);
  if (model.precision == "tf32") return kFloat16Bits;
  return std::nullopt;
}

}  // namespace

Rows blends_on_a_line(Index features) {
  return Rows::NullaryExpr(kPointsOnLine, features, [](Index point, Index feature) {
    const double irregular = std::fmod(static_cast<double>(feature + 1) * std::numbers::phi, 1.0);
    return (0.25 + irregular / 2) * (1 + kStepOnLine * static_cast<double>(point));
  });
}

void BitsSeen::add(double number) {
  low_ = is_empty_ ? number : std::min(low_, number);
  high_ = is_empty_ ? number : std::max(high_, number);
  is_empty_ = false;
  if (number == 0) return;
  int exponent = 0;
  const auto digits = static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(number), &exponent), kFloat64Bits));
  const int bits = kFloat64Bits - std::countr_zero(digits);
  most_bits_ = std::max(most_bits_, bits);
  lowest_place_ = std::min(lowest_place_, exponent - bits);
}

bool BitsSeen::fills_short_type(int bits, bool blended) const {
  if (most_bits_ != bits) return false;
  if (!blended) return lowest_place_ < 0 && span() >= bits + kFloatingPlaces;
  if (lowest_place_ != 0) return true;
  // Whole numbers are counts, unless several of them crowd at a level where the type can hold nothing finer.
  const double level = std::ldexp(1.0, bits - 1);
  return (low_ >= level || high_ <= -level) && high_ - low_ > 2;
}

int BitsSeen::bits_of_type(const Evidence& evidence) const {
  for (const int bits : {kBfloat16Bits, kFloat16Bits}) {
    if (fills_short_type(bits, evidence.blended)) return std::min(bits, evidence.declared_bits.value_or(bits));
  }
  if (evidence.declared_bits) return *evidence.declared_bits;
  const bool could_be_floats = most_bits_ > kFloat16Bits && most_bits_ <= kFloat32Bits;
  return could_be_floats && (lowest_place_ != 0 || evidence.blended) ? kFloat32Bits : kFloat64Bits;
}

double BitsSeen::error(const Evidence& evidence) const {
  if (most_bits_ == 0) return 0;
  const int bits = bits_of_type(evidence);
  const double range = high_ - low_;
  // Outputs that are longer than the declared type had their level added afterwards, in a longer one.
  double step = last_place(most_bits_ > bits ? std::min(range, largest()) : largest(), bits);
  // What is left when larger numbers cancel is as coarse as they were.
  const bool cancelled = lowest_place_ <= kCoarsestCancelledPlace && 2 * span() >= bits;
  if (cancelled) step = std::max(step, std::ldexp(1.0, lowest_place_));
  if (bits < kFloat32Bits) return step / 2;
  // In float32 only the range is charged for sums, since charging the level too would hide real effects.
  return step / 2 + kPlacesLostInSums * last_place(bits == kFloat32Bits ? range : largest(), bits);
}

bool BitsSeen::is_ambiguous(const Evidence& evidence) const {
  const double range = high_ - low_;
  if (evidence.declared_bits || range == 0) return false;
  const Evidence with_blends{.declared_bits = {}, .blended = true};
  return bits_of_type(with_blends) < kFloat32Bits || error(with_blends) > kHarmlessShare * range ||
         range < kNearlyConstant * largest();
}

GaugeSample gauge_sample(const Readout& readout, const Outputs& outputs, Index row) {
  const auto all = outputs.values.row(row);
  if (readout.is_detection()) return {all.size() > 0 ? all.cwiseAbs().maxCoeff() : NAN};
  if (!readout.has_link() || all.size() == 1) return {all[readout.column()]};
  double rival = -std::numeric_limits<double>::infinity();
  for (Index k = 0; k < all.size(); ++k) {
    if (k != readout.column()) rival = std::max(rival, all[k]);
  }
  return {all[readout.column()], rival};
}

void RoundingGauge::add(const Readout& readout, const Readings& readings, const GaugeSample& sample) {
  for (const int i : {0, 1, 2}) largest_.at(i) = std::max(largest_.at(i), std::abs(readings.at(i)));
  if (!std::isnan(sample.own)) own_.add(sample.own);
  if (!std::isnan(sample.rival)) rivals_.add(sample.rival);
  if (readout.is_detection() || !readout.has_link()) return;
  if (std::abs(readings[1] - 0.5) < std::abs(nearest_half_ - 0.5) || nearest_half_ == 0) nearest_half_ = readings[1];
}

BitsSeen::Evidence RoundingGauge::evidence_from(const ModelInfo& model) const {
  return {.declared_bits = declared_bits(model), .blended = blended_};
}

bool RoundingGauge::wants_blends(const ModelInfo& model) const {
  return !tried_blends_ && own_.is_ambiguous(evidence_from(model));
}

void RoundingGauge::tried_blends(const std::vector<double>& along_line) {
  tried_blends_ = true;
  blended_ = !along_line.empty();
  measured_noise_ = noise_along(along_line);
}

double RoundingGauge::largest_error(const ModelInfo& model, const Readout& readout, Reading reading) const {
  const int position = readout.position_of(reading);
  const auto at = [&](double value) { return errors_in(model, readout, reading, Vector::Constant(1, value))[0]; };
  return std::max(at(largest_.at(position)), position == 1 && readout.has_link() ? at(nearest_half_) : 0);
}

Vector RoundingGauge::errors_in(const ModelInfo& model, const Readout& readout, Reading reading,
                                const Vector& values) const {
  const BitsSeen::Evidence evidence = evidence_from(model);
  const double error =
      std::max({own_.error(evidence), model_noise_, readout.is_detection() ? 0 : kDeviationsInError * measured_noise_});
  if (readout.has_link() && readout.position_of(reading) == 1) {
    // We take the softmax in double precision, and its slope p (1 - p) passes the logits' error on.
    const Eigen::ArrayXd p = values;
    return (error + rivals_.error(evidence)) * p * (1 - p).abs() + kPlacesLostInSums * kFloat64 * p;
  }
  if (readout.position_of(reading) == 2) {
    if (readout.has_link()) return Vector::Constant(values.size(), error + rivals_.error(evidence));
    // A logarithm turns the relative errors of a probability, and of the others' sum, into absolute ones.
    return Vector::Constant(values.size(), error > 0 ? 2 * error / own_.largest() : 0);
  }
  if (readout.is_detection() || readout.reads_probabilities()) {
    // These are products and quotients, so a small one has a small error.
    return (error > 0 ? error / own_.largest() : 0) * values.cwiseAbs();
  }
  // The slope of log p in the log-odds is 1 - p, which is at most 1 and at most |log p|.
  return (error_of_log_odds_ * values.array().abs().min(1)).max(error);
}

}  // namespace incompat::detail
