#include "methods/signal_checks.hpp"

#include <fmt/format.h>

#include "forms/sample.hpp"
#include "methods/output_kernel.hpp"
#include "probe/rounding.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Rounding alone gives the outputs a root-mean-square scatter of at most this many rounding errors.
constexpr double kScatterOfRounding = 2;

/// A mean over fewer trials with an effect than this has a standard error of about half its size, or more.
constexpr Index kMinTrialsWithEffect = 5;

/// In half precision one rounding error can be a large part of f(x) - f(baseline). A change of this fraction of that
/// difference therefore always counts as an effect.
constexpr double kCertainEffectFraction = 1e-4;

/// Returns |f(x) - f(baseline)|, or 0 if that is within rounding.
double total_effect(Probe& probe) {
  const Vector ends{{probe.value(), probe.base_value()}};
  const double effect = std::abs(ends[0] - ends[1]);
  return effect > kRoundingMargin * rounding_in(probe, ends) ? effect : 0;
}

bool few_moved(Probe& probe, const Vector& outputs) {
  const double rounding = rounding_in(probe, outputs);
  const Eigen::ArrayXd deviations = (outputs.array() - median_of(outputs)).abs();
  // Return early in the usual case, since the checks below may cost passes on the input and the baseline.
  if ((deviations > kRoundingMargin * rounding).count() >= kMinTrialsWithEffect) return false;
  const Index moved = (deviations > smallest_effect(probe, rounding)).count();
  // At most half of the outputs can be asked to differ from their median.
  return too_few_effects(probe, moved, std::max<Index>(1, outputs.size() / 2));
}

std::string text_on_few_moved(const std::string& method, Index masks) {
  return fmt::format(
      "{} saw the output move on too few of its {} masks to say which features move it. Give it more "
      "masks, or use fewer features.",
      method, masks);
}

}  // namespace

double smallest_effect(Probe& probe, double rounding) {
  const double total = total_effect(probe);
  const double margin = kRoundingMargin * rounding;
  return total > 0 ? std::min(margin, kCertainEffectFraction * total) : margin;
}

bool too_few_effects(Probe& probe, Index with_effect, Index trials) {
  if (with_effect >= std::min(kMinTrialsWithEffect, trials)) return false;
  return with_effect > 0 || total_effect(probe) > 0;
}

bool outputs_are_flat(Probe& probe, const std::string& method, const Vector& outputs, std::optional<double> anchor) {
  const Eigen::ArrayXd deviations = outputs.array() - anchor.value_or(outputs[0]);
  const double range = std::max(deviations.maxCoeff(), 0.0) - std::min(deviations.minCoeff(), 0.0);
  if (range == 0) return true;
  const double rounding = rounding_in(probe, outputs);
  const double scatter = Vector(deviations - (anchor ? 0 : deviations.mean())).stableNorm() / std::sqrt(outputs.size());
  if (range > kRoundingMargin * rounding || scatter > kScatterOfRounding * rounding) return false;
  probe.notice(fmt::format("{}: the model's outputs differ by no more than their rounding, so every feature gets the "
                           "same value. If the model should respond, run it in a longer type.",
                           method),
               Severity::kWarning);
  return true;
}

void warn_if_few_moved(Probe& probe, const std::string& method, const Vector& outputs) {
  if (few_moved(probe, outputs)) probe.notice(text_on_few_moved(method, outputs.size()), Severity::kWarning);
}

void require_enough_moved(Probe& probe, const std::string& method, const Vector& outputs) {
  if (few_moved(probe, outputs)) refuse("{}", text_on_few_moved(method, outputs.size()));
}

void warn_if_few_masks(Probe& probe, const std::string& method, Index masks, Index cells) {
  if (masks >= kTellingRowsPerFeature * cells) return;
  probe.notice(fmt::format("{} has {} draws that count for {} features, too few for a steady map: another seed will "
                           "give another. Raise its samples option.",
                           method, masks, cells),
               Severity::kWarning);
}

Index settle_regression_masks(Options& options, Index cells) {
  const Index usual = options.count("samples");
  if (!options.is_named("samples") && usual < kTellingRowsPerFeature * cells) {
    // One more for each cell than is needed leaves room for masks that repeat.
    options.set("samples", std::min((kTellingRowsPerFeature + 1) * cells, limits::kDraws));
  }
  return options.count("samples");
}

void require_enough_masks(const std::string& method, Index masks, Index cells, bool determined) {
  require(masks >= kTellingRowsPerFeature * cells,
          "{} has {} draws that count for {} features, too few to tell them apart. Raise its samples option until {} "
          "count, or use fewer features.",
          method, masks, cells, kTellingRowsPerFeature * cells);
  require(determined,
          "{} has too few different masks among its {} to tell {} features apart. Raise its samples option.", method,
          masks, cells);
}

}  // namespace incompat::detail
