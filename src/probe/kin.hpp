/// Probes that are akin to a given one, and what it remembers, so that methods and scores share their work. All count
/// their passes as its own.
#pragma once

#include <any>
#include <span>

#include "incompat/probe/probe.hpp"
#include "model/variants.hpp"

namespace incompat::detail {

/// All but `slot` need a game with a tensor.
struct Kin {
  /// With another baseline, named as in ProbeOptions. It is made once, and so has one pool.
  [[nodiscard]] static Probe with_baseline(const Probe& probe, const std::string& baseline);

  /// On a copy of the model, which must outlive it; or for another class. Their outputs may be of any size, and so say
  /// nothing of the rounding in the probe's own.
  [[nodiscard]] static Probe on_model(const Probe& probe, Model& model);
  [[nodiscard]] static Probe aimed_at(const Probe& probe, Index target);

  [[nodiscard]] static ModelVariants& variants(const Probe& probe);

  /// Takes the gradients, or the values, of one batch of probes that `moved_to` made of one.
  static void fetch_gradients(std::span<Probe> probes);
  static void fetch_values(std::span<Probe> probes);

  /// The model's outputs, or a layer's results, for a batch of other inputs.
  [[nodiscard]] static Outputs outputs_at(Probe& probe, const Rows& inputs);
  [[nodiscard]] static Rows activations_at(Probe& probe, const Rows& inputs, const std::string& layer);

  /// The likeliest class in a row of those outputs.
  [[nodiscard]] static Index class_in(const Probe& probe, const Outputs& outputs, Index row);

  /// A place that lasts as long as the probe. What is put there must not hold the probe itself.
  [[nodiscard]] static std::any& slot(const Probe& probe, std::string_view key);

 private:
  [[nodiscard]] static std::shared_ptr<Probe::Shared> apart_from(const Probe& probe);
};

/// What `make` gave when this probe was first asked for the key.
template <class Make>
[[nodiscard]] auto& remembered(const Probe& probe, std::string_view key, Make make) {
  std::any& slot = Kin::slot(probe, key);
  if (!slot.has_value()) slot = make();
  return std::any_cast<decltype(make())&>(slot);
}

}  // namespace incompat::detail
