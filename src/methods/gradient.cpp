// The methods that need one gradient.
#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

Attribution saliency(Probe& probe, Options& options) {
  const Vector magnitudes = gradient_of(probe).cwiseAbs();
  if (options.is("channels", "each")) return averaged(probe, magnitudes);
  const Geometry geometry(probe.input());
  return averaged_pixels(
      probe,
      geometry.planes(magnitudes).colwise().maxCoeff().reshaped<Eigen::RowMajor>(geometry.height, geometry.width));
}

Vector times_input(const Probe& probe, const Options& options, const Vector& gradient, Vector input) {
  if (options.is("gradient", "signed")) {
    input = gradient.cwiseProduct(input - baseline_of(probe));
  } else {
    input = gradient.cwiseAbs().cwiseProduct(input - baseline_of(probe));
  }
  return input;
}

Attribution gradient_input(Probe& probe, Options& options) {
  return summed(probe, times_input(probe, options, gradient_of(probe), probe.input().values));
}

/// Explains a series of inputs in shared batches, with one gradient for each.
void gradient_input_nearby(Probe& probe, const Options& options, Index count, const InputFill& fill,
                           const Method::Take& take) {
  std::map<Index, Vector> waiting;  // inputs in flight; keeping them is cheaper than drawing their noise again
  const auto fill_and_keep = [&](Index i, const Eigen::Ref<Eigen::RowVectorXd>& row) {
    fill(i, row);
    waiting[i] = row;
  };
  gradients_at(probe, count, fill_and_keep, [&](Index i, const Vector& gradient) {
    take(i, probe.features().sum(times_input(probe, options, gradient, std::move(waiting.extract(i).mapped()))));
  });
}

Method one_gradient_method(About about, decltype(Method::run) run) {
  about.needs.gradients = true;
  return {.about = std::move(about),
          .work = [](const Probe&, const Options&) { return kGradientWork; },
          .run = std::move(run),
          .reads_gradient = true};
}

}  // namespace

Method gradient_method() {
  return one_gradient_method({"gradient", "the gradient"},
                             [](Probe& probe, Options&) { return summed(probe, gradient_of(probe)); });
}

Method saliency_method() {
  const Option channels = word_option("channels", {"each", "max"}, "max takes a pixel's largest");
  return one_gradient_method({"saliency", "the gradient's absolute value", {channels}}, saliency);
}

Method gradient_input_method() {
  const Option sign = word_option("gradient", {"signed", "absolute"}, "absolute is what Novello et al. print");
  Method method =
      one_gradient_method({"gradient_input", "(input - baseline) times the gradient", {sign}}, gradient_input);
  method.by_default = true;
  method.run_nearby = gradient_input_nearby;
  return method;
}

}  // namespace incompat::detail
