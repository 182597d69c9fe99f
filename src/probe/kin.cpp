#include "probe/kin.hpp"

#include "games/removal.hpp"
#include "probe/state.hpp"

namespace incompat::detail {

std::any& Kin::slot(const Probe& probe, std::string_view key) { return probe.here_->remembered[std::string(key)]; }

Probe Kin::with_baseline(const Probe& probe, const std::string& baseline) {
  const ProbeOptions& own = probe.options();
  if (baseline == own.baseline && !own.baseline_values && own.background.empty()) return probe;
  return remembered(probe, "baseline " + baseline, [&] {
    const auto game = detail::with_baseline(probe.here_->required_tensor(), BaselineChoice::parse(baseline), own.seed);
    for (const std::string& text : game->input().warnings) probe.shared_->notice({Severity::kWarning, text});
    return Probe(probe.shared_, std::make_shared<Probe::AtInput>(game));
  });
}

std::shared_ptr<Probe::Shared> Kin::apart_from(const Probe& probe) {
  const Probe::Shared& own = *probe.shared_;
  const ProbeOptions options{.baseline = own.options.baseline,
                             .output = own.options.output,
                             .seed = own.options.seed,
                             .batch = own.options.batch,
                             .spelling = own.options.spelling};
  return std::make_shared<Probe::Shared>(Probe::Shared{.options = options,
                                                       .batch = own.batch,
                                                       .key = own.key,
                                                       .readout = own.readout,
                                                       .has_checked_batching = true,
                                                       .gauge = own.gauge,
                                                       .region = own.region,
                                                       .origin = own.origin ? own.origin : probe.shared_});
}

Probe Kin::on_model(const Probe& probe, Model& model) {
  return {apart_from(probe), std::make_shared<Probe::AtInput>(probe.here_->required_tensor().on_model(model))};
}

Probe Kin::aimed_at(const Probe& probe, Index target) {
  const auto shared = apart_from(probe);
  shared->readout = std::make_shared<const Readout>(shared->readout->aimed_at(target));
  return {shared, std::make_shared<Probe::AtInput>(probe.here_->game)};
}

ModelVariants& Kin::variants(const Probe& probe) {
  Model& model = probe.here_->required_tensor().runner();
  const std::shared_ptr<ModelVariants>& of_run = probe.options().variants;
  if (of_run && &of_run->original() == &model) return *of_run;
  return *remembered(probe, "variants", [&] { return std::make_shared<ModelVariants>(model); });
}

void Kin::fetch_gradients(std::span<Probe> probes) {
  if (probes.empty()) return;
  probes[0].gradients_at(
      std::ssize(probes), [&](Index i, auto row) { row = probes[i].input().values; },
      [&](Index i, const Vector& gradient) { probes[i].here_->gradient = gradient; });
}

void Kin::fetch_values(std::span<Probe> probes) {
  if (probes.empty()) return;
  Rows inputs(std::ssize(probes), probes[0].input().values.size());
  for (Index i = 0; i < inputs.rows(); ++i) inputs.row(i) = probes[i].input().values;
  if (inputs.rows() > 1) probes[0].check_batching();
  if (inputs.rows() > probes[0].batch()) return;
  const Outputs outputs = outputs_at(probes[0], inputs);
  for (Index i = 0; i < inputs.rows(); ++i) {
    Probe& probe = probes[i];
    const BitRows everything = BitRows(1, probe.features().count()).flipped();
    probe.here_->pool.add(keys_of(everything, probe.active(probe.features()), 0)[0], probe.shared_->read(outputs, i));
  }
}

Outputs Kin::outputs_at(Probe& probe, const Rows& inputs) {
  Outputs outputs = probe.here_->required_tensor().runner().forward(probe.input().shape, inputs);
  require_rows(outputs.values.rows(), inputs.rows());
  probe.shared_->worked(inputs.rows(), false);
  return outputs;
}

Rows Kin::activations_at(Probe& probe, const Rows& inputs, const std::string& layer) {
  Rows found = probe.here_->required_tensor().runner().activations(probe.input().shape, inputs, layer);
  require_rows(found.rows(), inputs.rows());
  probe.shared_->worked(inputs.rows(), false);
  return found;
}

Index Kin::class_in(const Probe& probe, const Outputs& outputs, Index row) {
  const Readout& readout = *probe.shared_->readout;
  if (readout.is_detection() || !readout.target().probability) return 0;
  if (outputs.values.cols() == 1) return outputs.values(row, 0) > (readout.reads_probabilities() ? 0.5 : 0) ? 1 : 0;
  Index likeliest = 0;
  outputs.values.row(row).maxCoeff(&likeliest);
  return likeliest;
}

}  // namespace incompat::detail
