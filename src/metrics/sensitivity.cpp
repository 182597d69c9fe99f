#include "io/npy.hpp"
#include "metrics/common.hpp"

namespace incompat::detail {
namespace {

using Take = Method::Take;

void explain_nearby(Probe& probe, const Options& options, const MethodChoice& method, const Take& take) {
  const Index count = options.count("samples");
  const Probe::Fill noisy =
      noisy_inputs(probe, stream_for(probe, options), options.number("sigma") * range_of(probe.input()));
  require_abilities(*method.entry, probe.abilities());
  if (method.entry->run_nearby) return method.entry->run_nearby(probe, method.options, count, noisy, take);
  Eigen::RowVectorXd moved(probe.input().values.size());
  for (Index i = 0; i < count; ++i) {
    noisy(i, moved);
    Probe nearby = probe.moved_to(moved);
    take(i, explain(nearby, method).values);
  }
}

/// A file holds the reference's maps at noisy copies of the input, along its first axis; or one map.
void read_nearby(const Probe& probe, const std::string& path, const Take& take) {
  const Array maps = read_array(path);
  try {
    take(0, pooled(probe, maps));
  } catch (const InvalidInput& error) {
    if (maps.shape.size() < 2 || maps.shape[0] == 0) throw error.after(path + ": ");
    for (Index i = 0; i < maps.shape[0]; ++i)
      take(i, concerning(path, [&] { return pooled(probe, item_of(maps, i)); }));
  }
}

SampledForm run(Probe& probe, Options& options) {
  const Reference reference = settled_reference(probe, options);
  const Index d = probe.features().count();
  GroupSums sums(d, {});
  sums.rows_per_draw = d;
  const Take take = [&](Index i, const Vector& map) { sums.cross.col(sums.count(i, map.norm())) += map; };
  if (reference.method) {
    explain_nearby(probe, options, *reference.method, take);
  } else {
    read_nearby(probe, reference.file.string(), take);
  }
  const SampledForm form = with_known_matrix(structured_curvature({.diagonal = Vector::Ones(d)}, d), std::move(sums));
  return !reference.method && form.draws() == 1 ? SampledForm(form.form()) : form;
}

}  // namespace

Metric sensitivity_metric() {
  return {.about = {.name = "sensitivity",
                    .summary = "distance to a reference explainer at noisy copies of the input; never ranks methods",
                    .options = {reference_option(),
                                number_option("sigma", 0.1, "the noise, as a share of the input's range", 0, 1e9),
                                unquoted(count_option("samples", 32, "noisy copies")), seed_option()},
                    .needs = {.entries = true}},
          .ranks_methods = false,
          .work = [](const Probe& probe,
                     const Options& options) { return options.number("samples") * work_of_reference(probe, options); },
          .run = run};
}

}  // namespace incompat::detail
