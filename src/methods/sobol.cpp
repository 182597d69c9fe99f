// Total Sobol indices as an attribution (Fel et al., 2021).
#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

/// Each index is a mean of n squares, whose standard error is half of its size at this n.
constexpr Index kMinDesignPoints = 8;

/// Returns the designs A and B side by side, as n rows of 2 d columns.
Rows designs_for(Probe& probe, const Options& options, const Cells& cells) {
  const Index d = cells.count();
  if (options.is("masks", "off")) return sampler_points(probe, options, options.count("n"), 2 * d);
  const Rows given = masks_from_file(probe, options.text("masks"), cells);
  require(given.rows() % 2 == 0 && given.rows() >= 4, "sobol: the file must list n masks of design A, then n of B.");
  Rows both(given.rows() / 2, 2 * d);
  both << given.topRows(both.rows()), given.bottomRows(both.rows());
  return both;
}

/// Uses Jansen's estimator: half the mean squared change when one cell is drawn again, divided by the variance.
Attribution run_sobol(Probe& probe, Options& options) {
  const Cells cells(probe, options);
  const Index d = cells.count();
  const Rows both = designs_for(probe, options, cells);
  const Index n = both.rows();
  const Rows A = both.leftCols(d);
  Vector outputs = probe.values(A, cells.features());
  const Vector at_A = outputs;
  if (options.is("variance", "both")) {
    outputs.resize(2 * n);
    outputs << at_A, probe.values(Rows(both.rightCols(d)), cells.features());
  }
  if (n < kMinDesignPoints) {
    probe.notice(fmt::format("sobol has {} draws for each feature, too few for a steady map: another seed will give "
                             "another. Raise its n option.",
                             n),
                 Severity::kWarning);
  }
  warn_if_few_moved(probe, options.name(), outputs);
  Vector indices = Vector::Zero(d);
  // The indices are relative to the variance, so pure rounding noise would give large ones.
  if (outputs_are_flat(probe, options.name(), outputs)) return cells.attribution(indices);

  const double variance = (outputs.array() - outputs.mean()).square().sum() / static_cast<double>(outputs.size() - 1);
  for (const Index cell : probe.active(cells.features())) {
    Rows mixed = A;
    mixed.col(cell) = both.col(d + cell);
    const double change = (probe.values(mixed, cells.features()) - at_A).squaredNorm() / static_cast<double>(2 * n);
    indices[cell] = variance > 0 ? change / variance : 0;
  }
  return cells.attribution(indices);
}

double work_of_sobol(const Probe& probe, const Options& options) {
  return options.number("n") * static_cast<double>(Cells(probe, options).count() + 2);
}

}  // namespace

Method sobol_method() {
  return {
      .about = {.name = "sobol",
                .summary = "each cell's total Sobol index, in n (d + 2) passes",
                .options = Cells::options(
                    {count_option("n", 32, "points in each of the two designs", 2),
                     word_option("sampler", {"sobol", "lhs", "random"}, "where the designs come from"),
                     word_option("variance", {"both", "first"}, "the designs that estimate the variance"),
                     text_option("masks", "off", "a file with n masks of design A, then n of B", Option::Type::kFile),
                     seed_option()}),
                .needs = {.blending = true},
                .revision = 2},
      .work = work_of_sobol,
      .run = run_sobol};
}

}  // namespace incompat::detail
