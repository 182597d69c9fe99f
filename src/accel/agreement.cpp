#include "accel/agreement.hpp"

#include <algorithm>

#include "support/hash.hpp"

namespace incompat::detail {
namespace {

/// Of the largest output. Another order of sums moves a deep float32 network's by about a hundredth of this.
constexpr double kOutputsWithin = 1e-4;

/// Of the gradient's length. Any other order of sums moves a few ReLUs across 0, and each changes it by a step.
constexpr double kGradientsWithin = 1e-2;

/// Floats of 16 bits, and TF32, keep three digits where float32 keeps seven.
constexpr double kShortOutputsWithin = 5e-2;
constexpr double kShortGradientsWithin = 0.2;

/// Below this, float32 keeps too few digits of a probability.
constexpr double kLeastProbability = 1e-30;

bool have_one_shape(const Rows& found, const Rows& expected) {
  return found.rows() == expected.rows() && found.cols() == expected.cols();
}

bool has_short_floats(const ModelInfo& model) { return model.rounding || model.precision != "fp32"; }

bool are_close(const Rows& found, const Rows& expected, double share, double least_scale) {
  const double scale = std::max(least_scale, expected.cwiseAbs().maxCoeff());
  return ((found - expected).array().abs() <= share * scale).all();
}

}  // namespace

Rows trial_outputs(Model& model, const TrialInput& subject, Index batch) {
  const Index features = std::ranges::max(subject.owner) + 1;
  // About a tenth, nothing, everything, and about half. The first two share any batch of several, and are so alike
  // that the baseline is partly made of pixels that were computed for the copy before it, with their rounding.
  BitRows kept(4, features);
  kept.flip(2);
  for (Index feature = 0; feature < features; ++feature) {
    const std::uint64_t draw = combine(1, feature) % 10;
    if (draw == 9 || feature == features / 2) kept.set(0, feature);
    if (draw < 5) kept.set(3, feature);
  }
  Rows all;
  model.forward_masked({&subject.shape, &subject.input, &subject.baseline, &subject.owner, batch}, kept,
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

Rows trial_gradient(Model& model, const TrialInput& subject) {
  return model.gradient(subject.shape, subject.input.transpose(), [](const Rows& outputs) -> Rows {
    return Rows::NullaryExpr(outputs.rows(), outputs.cols(), [](Index /*row*/, Index k) { return std::cos(k * k); });
  });
}

bool outputs_agree(const Rows& found, const Rows& expected, const ModelInfo& model) {
  const double share = has_short_floats(model) ? kShortOutputsWithin : kOutputsWithin;
  if (!have_one_shape(found, expected) || !are_close(found, expected, share, 0)) return false;
  // Their logarithms are explained too, and a saturated model shows a difference nowhere else.
  const bool are_probabilities = expected.minCoeff() >= 0 && expected.rowwise().sum().isOnes(kOutputsWithin);
  const auto logarithms = [](const Rows& values) -> Rows { return values.array().max(kLeastProbability).log(); };
  return !are_probabilities || are_close(logarithms(found), logarithms(expected), share, 1);
}

bool gradients_agree(const Rows& found, const Rows& expected, const ModelInfo& model) {
  const double share = has_short_floats(model) ? kShortGradientsWithin : kGradientsWithin;
  return have_one_shape(found, expected) && (found - expected).norm() <= share * expected.norm();
}

}  // namespace incompat::detail
