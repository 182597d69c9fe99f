/// How a score perturbs the input: which cells it removes, to which baseline, and which output it then reads.
#pragma once

#include "forms/linalg.hpp"
#include "incompat/options.hpp"
#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// Masks are made in chunks of this size, since d masks of d features would take d^2 bits.
inline constexpr Index kMasksPerCall = 1024;

/// These declare and read the option `output`. The first of `words` is the default.
[[nodiscard]] Option output_option(std::vector<std::string> words = {"probability", "logit"});
[[nodiscard]] Reading reading_in(const Options& options);

/// These declare and read the option `baseline`. The text is as in ProbeOptions, and is empty for the run's baseline.
[[nodiscard]] Option baseline_option(std::string fallback = "auto");
[[nodiscard]] std::string baseline_in(const Options& options);

/// Returns the probe with that baseline, or throws Inapplicable if the baseline does not suit the input.
[[nodiscard]] Probe probe_for_baseline(const Probe& probe, const std::string& baseline);

/// Returns whether the features are an image's pixels or entries. Only then does a score group them by default.
[[nodiscard]] bool features_are_pixels(const Probe& probe);

/// These declare and read the option `patch`. An empty result means the run's own features.
[[nodiscard]] Option patch_option(Index fallback);
[[nodiscard]] std::optional<Features> patches_for(const Probe& probe, const Options& options, Index fallback);

/// Settles an option to the number of features that cover `entries` entries, or to a fifth of them in a smaller input.
[[nodiscard]] Index settle_feature_count(const Probe& probe, Options& options, const std::string& option,
                                         Index entries);

[[nodiscard]] double output_at_input(Probe probe, Reading reading);

/// Returns the output as the cells of `order` are removed, or else inserted, `step` at a time. It starts with none
/// moved.
[[nodiscard]] Vector outputs_along(Probe& probe, const Features& cells, const Order& order, Index step, bool removes,
                                   Reading reading);

}  // namespace incompat::detail
