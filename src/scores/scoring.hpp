/// What the built-in scores share: their options, what they need, and some arithmetic.
#pragma once

#include "metrics/common.hpp"
#include "probe/derived_probes.hpp"
#include "probe/memo.hpp"

namespace incompat::detail {

using Of = ScoreKind::Of;

// The reason is one sentence without its full stop, and may name an argument as a refusal does.
template <class... Args>
[[noreturn]] void does_not_apply(fmt::format_string<Args...> reason, Args&&... values) {
  throw Inapplicable(phrase(reason, std::forward<Args>(values)...), Phrase());
}

template <class... Args>
void applies_if(bool condition, fmt::format_string<Args...> reason, Args&&... values) {
  if (!condition) does_not_apply(reason, std::forward<Args>(values)...);
}

void need_entries(const Probe& probe);
void need_noise(const Probe& probe);
void need_classes(const Probe& probe);

inline constexpr const char* kOfFixedMap = "a fixed map cannot be computed again";
inline constexpr const char* kOfZeroMap = "the attribution is zero everywhere";

/// `output`, which is the probability or the model's own; the first word is the default.
[[nodiscard]] Option output_option(std::vector<std::string> words = {"probability", "logit"});
[[nodiscard]] Reading reading_in(const Options& options);

/// `ties`, for RankingTerms::breaks_ties.
[[nodiscard]] Option ties_option();

/// `baseline`; and its value as ProbeOptions takes it, which is empty for the run's own.
[[nodiscard]] Option baseline_option(std::string fallback = "auto");
[[nodiscard]] std::string baseline_in(const Options& options);

/// The probe with that baseline.
[[nodiscard]] Probe removing_by(const Probe& probe, const std::string& baseline);

/// Whether the features are an image's pixels or entries. Only then does a score make cells of its own by default.
[[nodiscard]] bool has_fine_features(const Probe& probe);

/// `patch`; and the squares that it asks for, or none for the run's features.
[[nodiscard]] Option patch_option(Index usual);
[[nodiscard]] std::optional<Features> patches_for(const Probe& probe, const Options& options, Index usual);

/// Settles an option to the number of features that hold so many entries, or to a fifth of them in a smaller input.
[[nodiscard]] Index features_holding(const Probe& probe, Options& options, const std::string& option, Index entries);

/// The attribution shared among its entries, and summed over other cells.
[[nodiscard]] Vector summed_over(const Features& cells, const Probe& probe, const Vector& attribution);

/// The attribution as a picture, if the features or the input lie in a plane.
[[nodiscard]] std::optional<Rows> plane_of(const Probe& probe, const Vector& attribution);

/// The features by falling value, with ties in an order that the stream draws.
[[nodiscard]] Order falling_order(const Vector& values, std::uint64_t stream);

/// The drop in the output when each feature alone is removed. All methods and scores share it.
[[nodiscard]] const Vector& single_drops(Probe& probe, Reading reading);

/// The output once each run of `step` features of an order has moved, after those before it; and first with none.
[[nodiscard]] Vector outputs_along(Probe& probe, const Features& cells, const Order& order, Index step, bool removes,
                                   Reading reading);

/// Over the largest size; a map of zeros stays as it is.
[[nodiscard]] Vector by_largest(const Vector& values);

/// Empty where either side is constant but for rounding.
[[nodiscard]] std::optional<double> pearson(const Vector& one, const Vector& other);
[[nodiscard]] std::optional<double> spearman(const Vector& one, const Vector& other);

/// How many pairs of positions two lists put in the same order, in opposite orders, and tie.
struct PairCounts {
  double alike = 0;
  double opposite = 0;
  double tied_in_one = 0;
  double tied_in_other = 0;
  double tied_in_both = 0;
  double all = 0;
};

[[nodiscard]] PairCounts pairs_in(const Vector& one, const Vector& other);

/// For `ScoreKind::work`: none; one pass for each feature; one for each of the `samples`; and one for each step.
[[nodiscard]] double no_passes(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] double pass_per_feature(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] double pass_per_sample(const Probe& probe, const Options& options, const MethodChoice* method);
[[nodiscard]] double pass_per_step(const Probe& probe, const Options& options, const MethodChoice* method);

/// For `ScoreKind::work_key`: the work does not depend on the method.
[[nodiscard]] std::string same_for_all_methods(const Options& options, const MethodChoice* method);

}  // namespace incompat::detail
