// What several metrics share.
#include "metrics/common.hpp"

#include "analysis/correlation.hpp"
#include "analysis/jackknife.hpp"

namespace incompat::detail {

Score score_of_correlation(const CorrelationDraws& draws, const Order& active, const Vector& attribution) {
  const CorrelationValue found =
      correlation_of(draws, active, draws.sets.times(attribution), rounding_of_sums(attribution));
  if (found.lack == CorrelationValue::Lack::kNothing)
    return {.value = found.value, .pseudo_values = found.pseudo_values};
  if (found.lack == CorrelationValue::Lack::kEffectsAreEven) {
    return {.reason = draws.holds_size_fixed ? "the output changes only with the size of these sets, if at all"
                                             : "the output does not change on these sets"};
  }
  return {.reason = fmt::format("the attribution has the same sum on every set{}, so it has no correlation",
                                draws.holds_size_fixed ? " of one size" : "")};
}

Vector pseudo_values_of_mean(const Vector& of_draws) {
  if (of_draws.size() < 2) return {};
  Vector sums = Vector::Zero(std::min<Index>(kGroups, of_draws.size()));
  Vector counts = sums;
  for (Index i = 0; i < of_draws.size(); ++i) {
    sums[i % kGroups] += of_draws[i];
    counts[i % kGroups] += 1;
  }
  return pseudo_values(of_draws.mean(), (sums.sum() - sums.array()) / (counts.sum() - counts.array()));
}

double work_of_draws(const Probe& probe, const Options& options) {
  if (!options.is("samples", "all")) return options.number("samples");
  return std::exp2(std::min<Index>(probe.features().count(), 20));
}

Option samples_option(bool can_enumerate) {
  Option option = count_option("samples", "auto", "draws; auto is --samples");
  if (can_enumerate) {
    option.words.emplace_back("all");
    option.help += ", and all enumerates every mask";
  }
  return unquoted(std::move(option));
}

Option matrix_option() {
  return unquoted(
      word_option("matrix", {"auto", "sampled", "exact"}, "A; auto is exact below 5 draws for each feature"));
}

bool uses_exact_matrix(Options& options, Index rows, Index features) {
  const bool sampled = rows >= kRowsPerFeature * features && features <= limits::kDenseFeatures;
  options.settle("matrix", sampled ? "sampled" : "exact");
  return options.is("matrix", "exact");
}

void require_rows_fit(const Options& options, Index rows, Index features) {
  require(rows * features <= limits::kArrayElements,
          "{}: {} rows of {} features are past the limit of {} values. Add :matrix=exact, which keeps only sums.",
          options.name(), rows, features, limits::kArrayElements);
}

}  // namespace incompat::detail
