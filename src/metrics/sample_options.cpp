#include "metrics/sample_options.hpp"

#include "forms/sample.hpp"
#include "support/limits.hpp"
#include "support/options.hpp"
#include "support/require.hpp"

namespace incompat::detail {

Option samples_option(bool can_enumerate) {
  Option option = count_option("samples", "auto", "draws; auto is --samples");
  if (can_enumerate) {
    option.words.emplace_back("all");
    option.help += ", and all enumerates every mask";
  }
  return unquoted(std::move(option));
}

Options with_draws(Options options, Index samples) {
  require(samples >= 1 && samples <= limits::kDraws, "{} draws are outside the limits. Use from 1 to {}.", samples,
          limits::kDraws);
  if (options.has("samples")) options.settle("samples", samples);
  return options;
}

double work_of_draws(const Probe& probe, const Options& options) {
  if (!options.is("samples", "all")) return options.number("samples");
  return std::exp2(std::min<Index>(probe.features().count(), 20));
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
