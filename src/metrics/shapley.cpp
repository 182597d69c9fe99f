// E[(r' phi - y)^2] + (1' phi - total)^2 / d^2, with r a subset by the Shapley kernel minus its mean. The first term
// fixes the differences between features and the second their sum, so the optimum tends to the Shapley values.
#include "metrics/built_in.hpp"

namespace incompat::detail {
namespace {

struct CentredRows {
  Rows rows;
  Vector targets;
};

CentredRows centred(Probe& probe, const BitRows& sets, double total) {
  const Rows rows = sets.dense();
  const Vector kept_fractions = rows.rowwise().mean();
  return {rows.colwise() - kept_fractions,
          (probe.values(sets, probe.features()) - total * kept_fractions).array() - probe.base_value()};
}

/// Gives each draw two rows: its centred subset, and the row that constrains the sum.
Draws with_sum_rows(const CentredRows& part, double total) {
  const auto d = static_cast<double>(part.rows.cols());
  const auto subset_rows = Eigen::seqN(0, part.rows.rows(), 2);
  Draws draws{.G = Matrix::Constant(2 * part.rows.rows(), part.rows.cols(), 1 / d),
              .y = Vector::Constant(2 * part.rows.rows(), total / d),
              .rows_per_draw = 2};
  draws.G(subset_rows, Eigen::placeholders::all) = part.rows;
  draws.y(subset_rows) = part.targets;
  return draws;
}

SampledForm with_exact_matrix(Probe& probe, const ShapleyKernel& kernel, std::uint64_t stream, Index count,
                              double total) {
  const Index d = probe.features().count();
  const auto size = static_cast<double>(d);
  GroupSums sums(d, {});
  const Index chunk = chunk_for(probe, d);
  for (Index first = 0; first < count; first += chunk) {
    const CentredRows part = centred(probe, kernel.paired_draws(stream, first, std::min(chunk, count - first)), total);
    for (Index i = 0; i < part.targets.size(); ++i) {
      const Index group = sums.count((first + i) / 2, std::hypot(part.targets[i], total / size));
      sums.cross.col(group).array() += part.targets[i] * part.rows.row(i).transpose().array() + total / (size * size);
    }
  }
  const double spread = kernel.mean_product() / (size * (size - 1));
  return with_known_matrix(structured_curvature({.diagonal = Vector::Constant(d, spread),
                                                 .columns = Vector::Ones(d),
                                                 .weights = Vector::Constant(1, (1 / size - spread) / size)},
                                                d),
                           std::move(sums));
}

SampledForm run_shapley(Probe& probe, Options& options) {
  const Index d = probe.features().count();
  const double total = probe.value() - probe.base_value();
  if (d == 1) return structured_form({.diagonal = Vector::Ones(1)}, Vector::Constant(1, total), total * total);
  const ShapleyKernel kernel(d);
  if (options.is("samples", "all")) {
    const BitRows sets = all_masks(d);
    Draws draws = with_sum_rows(centred(probe, sets, total), total);
    draws.weights.resize(sets.rows());
    for (Index i = 0; i < sets.rows(); ++i) draws.weights[i] = kernel.probability(std::popcount(sets.words(i)[0]));
    options.settle("matrix", "exact");
    return SampledForm::from_draws(std::move(draws)).form();
  }
  const Index count = options.count("samples");
  const std::uint64_t stream = stream_for(probe, options);
  // A subset and its complement count as one independent row.
  if (uses_exact_matrix(options, count / 2, d)) return with_exact_matrix(probe, kernel, stream, count, total);
  require_rows_fit(options, 2 * count, d);
  Draws draws = with_sum_rows(centred(probe, kernel.paired_draws(stream, 0, count), total), total);
  for (Index i = 0; i < count; ++i) draws.groups.push_back(i / 2);
  return SampledForm::from_draws(std::move(draws));
}

}  // namespace

Metric shapley_metric() {
  return {.about = {.name = "shapley",
                    .summary = "error on subsets drawn by the Shapley kernel; its optimum is the Shapley values",
                    .options = {samples_option(true),
                                unquoted(word_option("matrix", {"auto", "exact"},
                                                     "A; auto is exact below 10 draws for each feature")),
                                seed_option()}},
          .work = work_of_draws,
          .run = run_shapley,
          .targets_are_effects = true};
}

}  // namespace incompat::detail
