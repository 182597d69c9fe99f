/// Draws sets of features and measures their effects. The deletion and insertion infidelities share these draws with
/// the two correlation scores.
#pragma once

#include "incompat/options.hpp"
#include "incompat/probe/probe.hpp"
#include "sampling/mask_law.hpp"

namespace incompat::detail {

/// Whether a set is removed from the input or added to the baseline.
struct MaskAction {
  std::string_view stream;  ///< names the random stream
  bool removes;
};

inline constexpr MaskAction kDeleting{"deletion_infidelity", true};
inline constexpr MaskAction kInserting{"insertion_infidelity", false};

struct MaskDraws {
  BitRows sets;
  Vector effects;    ///< the drop in the output on removal, or its rise on insertion
  Vector weights{};  ///< each set's probability, when all sets are enumerated
};

/// Declares the options p, k, patch, samples, sampler and seed.
[[nodiscard]] std::vector<Option> mask_options();
[[nodiscard]] std::unique_ptr<MaskLaw> law_for(const Probe& probe, const Options& options);

/// Draws the sets and runs the model on them. It settles the `sampler` option.
[[nodiscard]] MaskDraws draw_masks(Probe& probe, Options& options, const MaskLaw& law, const MaskAction& action);

}  // namespace incompat::detail
