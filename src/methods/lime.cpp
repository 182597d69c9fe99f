// LIME (Ribeiro, Singh and Guestrin, 2016).
#include "forms/factor.hpp"
#include "incompat/forms/quadratic_form.hpp"
#include "methods/built_in.hpp"
#include "methods/lasso.hpp"

namespace incompat::detail {
namespace {

/// Masks with p = 1/2 have a variance of 1/4 in every direction. In a direction where the weighted masks have less than
/// this, the ridge penalty decides the fit.
constexpr double kMinMaskVariance = 1e-4;

/// A mask counts as informative if it has at least this fraction of the largest weight.
constexpr double kMinRelativeWeight = 1e-3;

Attribution run_lime(Probe& probe, Options& options) {
  const Cells cells(probe, options);
  const Index d = cells.count();
  const Index count = settle_regression_masks(options, d);
  require(d <= limits::kDenseFeatures && count * d <= limits::kArrayElements,
          "lime: {} draws of {} cells are past the limits on a dense regression. Use a coarser grid.", count, d);
  const std::uint64_t stream = stream_for(probe, options);
  BitRows kept(count, d);
  for (Index i = 0; i < count; ++i) Random(stream, i).bernoulli(kept, i, 0.5);
  Matrix G = kept.dense();

  // A mask's weight is a Gaussian of its cosine distance from the full mask.
  const Eigen::ArrayXd distance = 1 - (G.rowwise().mean().array()).sqrt();
  const Eigen::ArrayXd exponent = -0.5 * (distance / options.number("width")).square();
  Vector weights = (exponent - exponent.maxCoeff()).exp();
  weights /= weights.sum();

  // Centring takes care of the intercept, which is not penalised.
  G.rowwise() -= (weights.transpose() * G).eval();
  G = weights.cwiseSqrt().asDiagonal() * G;
  Matrix A = gram(G);
  // A narrow kernel leaves nearly all the weight on a few masks.
  const auto counted = static_cast<Index>((weights.array() > kMinRelativeWeight * weights.maxCoeff()).count());
  if (options.number("lasso") > 0) {  // it is meant for more features than masks
    warn_if_few_masks(probe, options.name(), counted, d);
  } else {
    const bool determined = Factor::of_matrix(A, Vector::Ones(d), kMinMaskVariance).rank() == d;
    require_enough_masks(options.name(), counted, d, determined);
  }

  Vector y = probe.values(kept, cells.features());
  require_enough_moved(probe, options.name(), y);
  if (outputs_are_flat(probe, options.name(), y)) return cells.attribution(Vector::Zero(d));
  y.array() -= weights.dot(y);
  A.diagonal().array() += options.number("ridge");
  const Vector b = G.transpose() * weights.cwiseSqrt().cwiseProduct(y);
  if (options.number("lasso") > 0) return cells.attribution(lasso(A, b, options.number("lasso")));
  return cells.attribution(QuadraticForm::from_matrices(A, b, weights.dot(y.cwiseAbs2())).optimum());
}

double work_of_lime(const Probe& probe, Options options) {
  return static_cast<double>(settle_regression_masks(options, Cells(probe, options).count()));
}

}  // namespace

Method lime_method() {
  return {
      .about = {.name = "lime",
                .summary = "weighted ridge regression of the output on binary masks",
                .options = Cells::options(
                    {count_option("samples", 1024, "masks; unless given, 4 for each cell where there are over 341", 2),
                     number_option("width", 0.25, "of the kernel on a mask's cosine distance", 1e-6, 1e30),
                     number_option("ridge", 0.00001, "the penalty on squares, beside the mean loss", 0, 1e30),
                     number_option("lasso", 0, "the penalty on absolute values", 0, 1e30), seed_option()}),
                .revision = 2},
      .work = work_of_lime,
      .run = run_lime,
      .values_are_effects = true};
}

}  // namespace incompat::detail
