/// The sets of features that the two mask infidelities draw, and their effects. The two correlations share them.
#pragma once

#include "incompat/options.hpp"
#include "incompat/probe/probe.hpp"
#include "sampling/mask_law.hpp"

namespace incompat::detail {

/// What is done with a set.
struct MaskMove {
  std::string_view stream;  ///< the key of its draws
  bool removes;             ///< from the input; otherwise the set is added to the baseline
};

inline constexpr MaskMove kDeleting{"deletion_infidelity", true};
inline constexpr MaskMove kInserting{"insertion_infidelity", false};

struct MaskDraws {
  BitRows sets;
  Vector effects;    ///< the drop, or the rise
  Vector weights{};  ///< each set's chance, if all were run
};

/// p, k, patch, samples, sampler and seed.
[[nodiscard]] std::vector<Option> mask_options();
[[nodiscard]] std::unique_ptr<MaskLaw> law_for(const Probe& probe, const Options& options);

/// Settles `sampler`.
[[nodiscard]] MaskDraws draw_masks(Probe& probe, Options& options, const MaskLaw& law, const MaskMove& move);

}  // namespace incompat::detail
