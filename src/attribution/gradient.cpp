// The methods that need one gradient.
#include "attribution/method.hpp"

namespace incompat::detail {
namespace {

double one_gradient(const Probe& /*probe*/, const Options& /*options*/) { return kGradientWork; }

Attribution saliency(Probe& probe, Options& options) {
  const Vector size = probe.gradient().cwiseAbs();
  if (options.is("channels", "each")) return averaged(probe, size);
  const Geometry geometry(probe.input());
  return averaged_pixels(
      probe, geometry.planes(size).colwise().maxCoeff().reshaped<Eigen::RowMajor>(geometry.height, geometry.width));
}

Attribution gradient_input(Probe& probe, Options& options) {
  const Vector gradient = options.is("gradient", "signed") ? probe.gradient() : probe.gradient().cwiseAbs();
  return summed(probe, gradient.cwiseProduct(probe.input().values - probe.baseline()));
}

}  // namespace

Method gradient_method() {
  return {{"gradient", "the gradient", {}}, Needs::kGradients, one_gradient, [](Probe& probe, Options&) {
            return summed(probe, probe.gradient());
          }};
}

Method saliency_method() {
  return {{"saliency",
           "the gradient's absolute value",
           {word_option("channels", {"each", "max"}, "max takes a pixel's largest")}},
          Needs::kGradients,
          one_gradient,
          saliency};
}

Method gradient_input_method() {
  return {{"gradient_input",
           "(input - baseline) times the gradient",
           {word_option("gradient", {"signed", "absolute"}, "absolute is what Novello et al. print")}},
          Needs::kGradients,
          one_gradient,
          gradient_input};
}

}  // namespace incompat::detail
