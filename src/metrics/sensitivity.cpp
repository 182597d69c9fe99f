#include "io/npy.hpp"
#include "metrics/metric.hpp"

namespace incompat::detail {
namespace {

using Take = std::function<void(Index, const Vector&)>;

void explain_nearby(Probe& probe, const Options& options, const Reference& reference, const Take& take) {
  const Index count = options.count("samples");
  const Probe::Fill noisy =
      noisy_inputs(probe, stream_for(probe, options), options.number("sigma") * range_of(probe.input()));
  Eigen::RowVectorXd moved(probe.input().values.size());
  if (reference.text() == "gradient_input") {
    // The usual reference needs one gradient for each draw, so its draws can share batches.
    probe.gradients_at(count, noisy, [&](Index i, const Vector& gradient) {
      noisy(i, moved);
      take(i, probe.features().sum(gradient.cwiseProduct(moved.transpose() - probe.baseline())));
    });
    return;
  }
  for (Index i = 0; i < count; ++i) {
    noisy(i, moved);
    Probe nearby = probe.moved_to(moved);
    take(i, reference.attribution(nearby));
  }
}

/// A file holds the reference's maps at noisy copies of the input, along its first axis; or one map.
void read_nearby(const Probe& probe, const std::string& path, const Take& take) {
  const Array maps = read_array(path);
  try {
    take(0, pool(probe, maps));
  } catch (const InvalidInput& error) {
    require(maps.shape.size() > 1 && maps.shape[0] > 0, "{}: {}", path, error.what());
    for (Index i = 0; i < maps.shape[0]; ++i) take(i, concerning(path, [&] { return pool(probe, item_of(maps, i)); }));
  }
}

SampledForm run(Probe& probe, Options& options) {
  const Reference reference(probe, options);
  reference.record(probe, options);
  const Index d = probe.features().count();
  GroupSums sums(d, {});
  sums.rows_per_draw = d;
  const Take take = [&](Index i, const Vector& map) { sums.cross.col(sums.count(i, map.norm())) += map; };
  if (reference.is_file()) {
    read_nearby(probe, reference.text(), take);
  } else {
    explain_nearby(probe, options, reference, take);
  }
  const SampledForm form = with_known_matrix(structured_curvature({.diagonal = Vector::Ones(d)}, d), std::move(sums));
  return reference.is_file() && form.draws() == 1 ? SampledForm(form.form()) : form;
}

}  // namespace

Metric sensitivity_metric() {
  return {{"sensitivity",
           "distance to a reference explainer at noisy copies of the input; never ranks methods",
           {Reference::option(), number_option("sigma", "0.1", "the noise, as a share of the input's range", 0, 1e9),
            count_option("samples", "32", "noisy copies"), seed_option()}},
          [](const Probe& probe, const Options& options) {
            return options.number("samples") * Reference(probe, options).work(probe);
          },
          run};
}

}  // namespace incompat::detail
