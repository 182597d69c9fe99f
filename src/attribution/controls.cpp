// Maps that ignore the model. A method that does no better has shown nothing.
#include "attribution/method.hpp"

namespace incompat::detail {
namespace {

double no_work(const Probe& /*probe*/, const Options& /*options*/) { return 0; }

Attribution uniform(Probe& probe, Options& options) {
  const Vector values = Random(stream_for(probe, options), 0).uniforms(probe.features().count());
  return {values, {probe.features().shape(), values}};
}

}  // namespace

Method random_method() {
  return {{"random", "a control: uniform on [0, 1)", {seed_option()}}, Needs::kOutputs, no_work, uniform};
}

Method input_magnitude_method() {
  return {
      {"input_magnitude", "a control: |input - baseline|", {}}, Needs::kOutputs, no_work, [](Probe& probe, Options&) {
        return summed(probe, (probe.input().values - probe.baseline()).cwiseAbs());
      }};
}

}  // namespace incompat::detail
