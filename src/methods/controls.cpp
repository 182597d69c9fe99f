// The controls: maps that ignore the model. A method that scores no better than these has shown nothing.
#include "games/tensor_game.hpp"
#include "methods/built_in.hpp"

namespace incompat::detail {

Method random_method() {
  return {.about = {"random", "a control: uniform on [0, 1)", {seed_option()}},
          .is_control = true,
          .by_default = true,
          .run = [](Probe& probe, Options& options) -> Attribution {
            const Vector values = Random(stream_for(probe, options), 0).uniforms(probe.features().count());
            return {values, {probe.features().shape(), values}};
          }};
}

Method input_magnitude_method() {
  return {.about = {.name = "input_magnitude", .summary = "a control: |input - baseline|", .needs = {.entries = true}},
          .is_control = true,
          .by_default = true,
          .run = [](Probe& probe, Options&) { return summed(probe, tensor_of(probe.game())->distances()); }};
}

}  // namespace incompat::detail
