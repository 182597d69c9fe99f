#include "methods/evidence.hpp"

#include <fmt/format.h>

#include "forms/sample.hpp"
#include "methods/output_kernel.hpp"
#include "probe/rounding.hpp"

namespace incompat::detail {
namespace {

/// Outputs that only rounding moves scatter by no more than this many rounding errors, in the root mean square.
constexpr double kScatterOfRounding = 2;

/// A mean over fewer trials with an effect than this has a standard error of about half its size, or more.
constexpr Index kLeastWithEffect = 5;

/// A short type's last place can be a fair part of the whole effect, and a step of that size did not come from nothing.
/// So a change of this share of the whole effect counts, whatever the rounding.
constexpr double kSurelyAnEffect = 1e-4;

/// |f(x) - f(baseline)|, or 0 if that is rounding.
double whole_effect(Probe& probe) {
  const Vector ends{{probe.value(), probe.base_value()}};
  const double effect = std::abs(ends[0] - ends[1]);
  return effect > kClearOfRounding * rounding_in(probe, ends) ? effect : 0;
}

}  // namespace

double least_effect(Probe& probe, double rounding) {
  const double whole = whole_effect(probe);
  const double clear = kClearOfRounding * rounding;
  return whole > 0 ? std::min(clear, kSurelyAnEffect * whole) : clear;
}

bool are_too_few(Probe& probe, Index with_effect, Index trials) {
  if (with_effect >= std::min(kLeastWithEffect, trials)) return false;
  return with_effect > 0 || whole_effect(probe) > 0;
}

bool are_flat(Probe& probe, const std::string& method, const Vector& outputs, std::optional<double> anchor) {
  const Eigen::ArrayXd moves = outputs.array() - anchor.value_or(outputs[0]);
  const double range = std::max(moves.maxCoeff(), 0.0) - std::min(moves.minCoeff(), 0.0);
  if (range == 0) return true;
  const double rounding = rounding_in(probe, outputs);
  const double scatter = Vector(moves - (anchor ? 0 : moves.mean())).stableNorm() / std::sqrt(outputs.size());
  if (range > kClearOfRounding * rounding || scatter > kScatterOfRounding * rounding) return false;
  probe.notice(fmt::format("{}: the model's outputs differ by no more than their rounding, so every feature gets the "
                           "same value. If the model should respond, run it in a longer type.",
                           method),
               Severity::kWarning);
  return true;
}

void warn_if_few_moved(Probe& probe, const std::string& method, const Vector& outputs) {
  const double rounding = rounding_in(probe, outputs);
  const Eigen::ArrayXd moves = (outputs.array() - median_of(outputs)).abs();
  // The usual case is settled first, since the rest may need passes on the input and the baseline.
  if ((moves > kClearOfRounding * rounding).count() >= kLeastWithEffect) return;
  const Index moved = (moves > least_effect(probe, rounding)).count();
  // At most half of the outputs can be asked to differ from their median.
  if (!are_too_few(probe, moved, std::max<Index>(1, outputs.size() / 2))) return;
  probe.notice(fmt::format("{} saw the output move on too few of its {} masks to say which features move it. Give it "
                           "more masks, or use fewer features.",
                           method, outputs.size()),
               Severity::kWarning);
}

void warn_if_few_masks(Probe& probe, const std::string& method, Index masks, Index cells, bool determined) {
  if (determined && masks >= kTellingRowsPerFeature * cells) return;
  probe.notice(fmt::format("{} has {} draws that count for {} features, too few to tell them apart. Raise its samples "
                           "option.",
                           method, masks, cells),
               Severity::kWarning);
}

}  // namespace incompat::detail
