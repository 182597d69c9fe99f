#include "accel/agreement.hpp"

#include <algorithm>

#include "support/hash.hpp"

namespace incompat::detail::accel {
namespace {

/// This is relative to the largest output. Reordering a deep float32 network's sums changes its outputs by about 1e-6.
constexpr double kOutputTolerance = 1e-4;

/// This is relative to the gradient's norm. Reordered sums move a few ReLUs across 0, and each makes the gradient jump.
constexpr double kGradientTolerance = 1e-2;

/// Floats of 16 bits, and TF32, keep three digits where float32 keeps seven.
constexpr double kHalfOutputTolerance = 5e-2;
constexpr double kHalfGradientTolerance = 0.2;

/// Below this, float32 keeps too few digits of a probability.
constexpr double kMinProbability = 1e-30;

bool have_one_shape(const Rows& found, const Rows& expected) {
  return found.rows() == expected.rows() && found.cols() == expected.cols();
}

bool has_low_precision(const ModelInfo& model) { return model.rounding || model.precision != "fp32"; }

bool are_close(const Rows& found, const Rows& expected, double tolerance, double min_scale) {
  const double scale = std::max(min_scale, expected.cwiseAbs().maxCoeff());
  return ((found - expected).array().abs() <= tolerance * scale).all();
}

}  // namespace

Rows trial_outputs(Model& model, const ExplainedInput& explained, Index batch) {
  const Index features = std::ranges::max(explained.owner) + 1;
  // The masks keep about a tenth, nothing, everything, and about half. The first two are alike and always share a
  // batch, so the baseline reuses pixels of the image before it, and the trial tests that reuse too.
  BitRows kept(4, features);
  kept.flip(2);
  for (Index feature = 0; feature < features; ++feature) {
    const std::uint64_t draw = combine(1, feature) % 10;
    if (draw == 9 || feature == features / 2) kept.set(0, feature);
    if (draw < 5) kept.set(3, feature);
  }
  Rows all;
  model.forward_masked({&explained.shape, &explained.input, &explained.baseline, &explained.owner, batch}, kept,
                       [&](const Outputs& outputs) {
                         // A detector's boxes may differ in number.
                         const Index rows = outputs.values.rows();
                         const Index columns = outputs.values.cols();
                         all.conservativeResizeLike(Rows::Zero(all.rows() + rows, std::max(all.cols(), columns)));
                         all.bottomLeftCorner(rows, columns) = outputs.values;
                       });
  return all;
}

bool trial_covers(Index tried_batch, Index batch) { return tried_batch >= std::min<Index>(batch, 2); }

Rows trial_gradient(Model& model, const ExplainedInput& explained) {
  return model.gradient(explained.shape, explained.input.transpose(), [](const Rows& outputs) -> Rows {
    return Rows::NullaryExpr(outputs.rows(), outputs.cols(), [](Index /*row*/, Index k) { return std::cos(k * k); });
  });
}

bool outputs_agree(const Rows& found, const Rows& expected, const ModelInfo& model) {
  const double tolerance = has_low_precision(model) ? kHalfOutputTolerance : kOutputTolerance;
  if (!have_one_shape(found, expected) || !are_close(found, expected, tolerance, 0)) return false;
  // Log-probabilities are explained too, and a saturated model shows a difference only in those.
  const bool are_probabilities = expected.minCoeff() >= 0 && expected.rowwise().sum().isOnes(kOutputTolerance);
  const auto logarithms = [](const Rows& values) -> Rows { return values.array().max(kMinProbability).log(); };
  return !are_probabilities || are_close(logarithms(found), logarithms(expected), tolerance, 1);
}

bool gradients_agree(const Rows& found, const Rows& expected, const ModelInfo& model) {
  const double tolerance = has_low_precision(model) ? kHalfGradientTolerance : kGradientTolerance;
  return have_one_shape(found, expected) && (found - expected).norm() <= tolerance * expected.norm();
}

}  // namespace incompat::detail::accel
