#include "probe/derived_probes.hpp"

#include "games/removal.hpp"
#include "incompat/probe/tensor_probe.hpp"
#include "probe/checks.hpp"
#include "probe/state.hpp"
#include "support/hash.hpp"

namespace incompat::detail {
namespace {

/// The outputs of another model or class may be of any size, so they must not inform the given probe's rounding gauge.
std::shared_ptr<ProbeFamily> new_family(const Probe& probe) {
  Probe checked = probe;
  check_batching(checked);  // the new family inherits the batch size that this settles
  const std::shared_ptr<ProbeFamily>& own = probe.state().family;
  const ProbeOptions options{.baseline = own->options.baseline,
                             .output = own->options.output,
                             .seed = own->options.seed,
                             .batch = own->options.batch,
                             .spelling = own->options.spelling,
                             .encoding = own->options.encoding};
  return std::make_shared<ProbeFamily>(ProbeFamily{.options = options,
                                                   .batch = own->batch,
                                                   .stream_key = own->stream_key,
                                                   .readout = own->readout,
                                                   .has_checked_batching = true,
                                                   .gauge = own->gauge,
                                                   .region = own->region,
                                                   .origin = own->origin ? own->origin : own});
}

}  // namespace

Probe probe_with_baseline(const Probe& probe, const std::string& baseline) {
  const ProbeOptions& own = probe.options();
  if (baseline == own.baseline && !own.baseline_values && own.background.empty()) return probe;
  return remembered(probe, "baseline " + baseline, [&] {
    const ProbeState& state = probe.state();
    const auto game = with_baseline(state.required_tensor(), BaselineChoice::parse(baseline, own.encoding), own.seed);
    for (const std::string& text : game->input().warnings) state.family->notice({Severity::kWarning, text});
    Probe derived = probe_in(state.family, game);
    // A baseline's file may be edited between two runs, so its values name it too.
    const Rows& rows = game->background();
    if (state.tape) share_tape(probe, derived, baseline + hex(hash_bytes(bytes_of(rows.data(), rows.size()))));
    return derived;
  });
}

Probe probe_on_model(const Probe& probe, Model& model) {
  return probe_in(new_family(probe), probe.state().required_tensor().on_model(model));
}

Probe probe_for_class(const Probe& probe, Index target) {
  const auto family = new_family(probe);
  family->readout = std::make_shared<const Readout>(family->readout->aimed_at(target));
  return probe_in(family, probe.state().game);
}

ModelVariants& variants_of(const Probe& probe) {
  Model& model = *probe.state().required_tensor().parts().model;
  std::shared_ptr<ModelVariants>& variants = probe.state().family->variants;
  if (!variants) variants = std::make_shared<ModelVariants>(model);
  return *variants;
}

void share_variants(Probe& probe, std::shared_ptr<ModelVariants> variants) {
  probe.state().family->variants = std::move(variants);
}

void fetch_gradients(std::span<Probe> probes) {
  if (probes.empty()) return;
  gradients_at(
      probes[0], std::ssize(probes), [&](Index i, auto row) { row = probes[i].input().values; },
      [&](Index i, const Vector& gradient) { probes[i].state().gradient = gradient; });
}

void fetch_values(std::span<Probe> probes) {
  if (probes.empty()) return;
  Rows inputs(std::ssize(probes), probes[0].input().values.size());
  for (Index i = 0; i < inputs.rows(); ++i) inputs.row(i) = probes[i].input().values;
  if (inputs.rows() > 1) check_batching(probes[0]);
  if (inputs.rows() > probes[0].batch()) return;
  const Outputs outputs = outputs_at(probes[0], inputs);
  for (Index i = 0; i < inputs.rows(); ++i) {
    ProbeState& state = probes[i].state();
    const BitRows everything = BitRows(1, state.features().count()).flipped();
    state.pool.add(state.keys_of(everything, state.features())[0], state.family->read(outputs, i));
  }
}

Outputs outputs_at(Probe& probe, const Rows& inputs) {
  Outputs outputs = probe.state().required_tensor().runner().forward(probe.input().shape, inputs);
  require_rows(outputs.values.rows(), inputs.rows());
  probe.state().family->count_passes(inputs.rows(), false);
  return outputs;
}

Rows activations_at(Probe& probe, const Rows& inputs, const std::string& layer) {
  Rows found = probe.state().required_tensor().runner().activations(probe.input().shape, inputs, layer);
  require_rows(found.rows(), inputs.rows());
  probe.state().family->count_passes(inputs.rows(), false);
  return found;
}

Index predicted_class(const Probe& probe, const Outputs& outputs, Index row) {
  const Readout& readout = *probe.state().family->readout;
  readout.require_settled(Reading::kIsPredicted);
  if (readout.is_detection() || !readout.target().probability) return 0;
  if (outputs.values.cols() == 1) return outputs.values(row, 0) > (readout.reads_probabilities() ? 0.5 : 0) ? 1 : 0;
  Index likeliest = 0;
  outputs.values.row(row).maxCoeff(&likeliest);
  return likeliest;
}

}  // namespace incompat::detail
