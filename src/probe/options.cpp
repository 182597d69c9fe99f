#include "probe/options.hpp"

#include "probe/readout.hpp"
#include "support/require.hpp"

namespace incompat::detail {

Removal removal_of(const ProbeOptions& options) {
  require(options.background.empty() || (!options.baseline_values && options.baseline == ProbeOptions().baseline),
          "a background takes the place of the baseline. Give [[background]] or [[baseline]], and not both.");
  return {.features = options.labels ? FeatureChoice::of_labels(*options.labels)
                                     : FeatureChoice::parse(options.features, options.encoding),
          .baseline = options.baseline_values ? BaselineChoice::of_values(*options.baseline_values)
                                              : BaselineChoice::parse(options.baseline, options.encoding),
          .background = Background::read(options.background),
          .spelling = options.spelling,
          .seed = options.seed};
}

Abilities abilities_of(const ModelInfo& model, const ProbeOptions& options) {
  // A detection's score is a maximum over boxes, which we take outside the model.
  const bool is_differentiable = !explains_a_detection(model, options);
  return {.blending = true,
          .entries = true,
          .gradients = is_differentiable && model.has_gradients,
          .layers = is_differentiable && model.has_layers,
          .image = true,
          .noise = true};
}

}  // namespace incompat::detail
