// The HSIC attribution method (Novello, Fel and Vigouroux, 2022).
#include "forms/trivial_masks.hpp"
#include "incompat/attribution/hsic.hpp"
#include "methods/built_in.hpp"
#include "methods/output_kernel.hpp"

namespace incompat::detail {
namespace {

/// With more cells than this, the pair interactions would take longer than the model's passes, so they are left out.
constexpr Index kMaxInteractingCells = 512;

/// The median distance between two roundings of one number is at most this many rounding errors.
constexpr double kMedianRoundingDistance = 2;

Index samples_for(const Options& options) {
  if (!options.is("samples", "auto")) return options.count("samples");
  return options.is("preset", "efficient") ? 764 : 1536;
}

BitRows masks_for(Probe& probe, const Options& options, const Cells& cells) {
  const Rows points = options.is("masks", "off") ? sampler_points(probe, options, samples_for(options), cells.count())
                                                 : masks_from_file(probe, options.text("masks"), cells);
  BitRows kept(points.rows(), points.cols());
  for (Index i = 0; i < points.rows(); ++i) {
    for (Index j = 0; j < points.cols(); ++j) {
      if (points(i, j) >= 0.5) kept.set(i, j);
    }
  }
  return kept;
}

/// Returns the median distance between outputs, or their standard deviation if most differ only by rounding. A kernel
/// as narrow as the rounding errors would weigh them like real effects.
double automatic_width(const Probe& probe, const Vector& outputs) {
  return typical_distance(outputs,
                          rounding_in(probe, Vector::Constant(1, median_of(outputs))) * kMedianRoundingDistance);
}

Attribution run_hsic(Probe& probe, Options& options) {
  const Cells cells(probe, options);
  const BitRows kept = masks_for(probe, options, cells);
  options.settle("samples", kept.rows());
  Vector outputs = probe.values(kept, cells.features());
  warn_if_few_masks(probe, options.name(), kept.rows() - count_trivial(kept).most(),
                    std::ssize(probe.active(cells.features())));
  warn_if_few_moved(probe, options.name(), outputs);
  if (outputs_are_flat(probe, options.name(), outputs)) outputs.setConstant(median_of(outputs));
  HsicOptions settings{.kernel = InputKernel::kDirac};
  if (options.is("width", "median_output")) {
    settings.output_width = std::abs(median_of(outputs));
    require(settings.output_width > 0,
            "hsic: the median output is 0, so it cannot be the width. Leave the width at auto.");
  } else {
    settings.output_width = options.is("width", "auto") ? automatic_width(probe, outputs) : options.number("width");
  }
  const Hsic hsic(kept.dense(), outputs, settings);
  const auto p = static_cast<double>(kept.rows());
  const double factor = options.is("divisor", "p") ? (p - 1) * (p - 1) / p : 1;
  Attribution result = cells.attribution(factor * hsic.effects());
  result.diagnostics["output_width"] = hsic.output_width();
  if (cells.count() <= kMaxInteractingCells) {
    result.interactions = factor * hsic.interactions();
    result.centres = cells.centres();
  }
  return result;
}

}  // namespace

Method hsic_method() {
  Option width = number_option("width", "auto", "of the output kernel; auto is the median distance; or median_output",
                               1e-300, 1e300);
  width.words.emplace_back("median_output");
  return {
      .about = {.name = "hsic",
                .summary = "the dependence between each cell's mask and the output, with all pair interactions",
                .options = Cells::options(
                    {word_option("preset", {"efficient", "accurate"}, "764 or 1,536 masks"),
                     count_option("samples", "auto", "masks, in place of the preset's", 2),
                     word_option("sampler", {"lhs", "sobol", "random"}, "where the masks come from"), width,
                     word_option("divisor", {"squared", "p"}, "(p - 1)^2 or p"),
                     text_option("masks", "off", "a file of binary masks to use", Option::Type::kFile), seed_option()}),
                .revision = 2},
      .by_default = true,
      .work = [](const Probe&, const Options& options) { return static_cast<double>(samples_for(options)); },
      .run = run_hsic};
}

}  // namespace incompat::detail
