/// Probes that differ from a given one in the baseline, the model or the target, and work on many probes at once. All
/// of it needs a game with a tensor, and counts as passes of the given probe.
#pragma once

#include <span>

#include "incompat/probe/probe.hpp"
#include "model/variants.hpp"

namespace incompat::detail {

/// The baseline is named as in ProbeOptions. Each such probe is made once, so all the scores that use it share a pool.
[[nodiscard]] Probe probe_with_baseline(const Probe& probe, const std::string& baseline);

/// A probe on a copy of the model, which must outlive it.
[[nodiscard]] Probe probe_on_model(const Probe& probe, Model& model);

[[nodiscard]] Probe probe_for_class(const Probe& probe, Index target);

/// The copies of the probe's model that have other weights. A run lets all of its probes share them.
[[nodiscard]] ModelVariants& variants_of(const Probe& probe);
void share_variants(Probe& probe, std::shared_ptr<ModelVariants> variants);

/// For probes that `moved_to` made of one: computes all of their gradients, or all of their values, in one batch.
void fetch_gradients(std::span<Probe> probes);
void fetch_values(std::span<Probe> probes);

/// All of the model's outputs, or a layer's results, for a batch of other inputs.
[[nodiscard]] Outputs outputs_at(Probe& probe, const Rows& inputs);
[[nodiscard]] Rows activations_at(Probe& probe, const Rows& inputs, const std::string& layer);

/// The likeliest class in one row of outputs. It is 0 for a model without classes.
[[nodiscard]] Index predicted_class(const Probe& probe, const Outputs& outputs, Index row);

}  // namespace incompat::detail
