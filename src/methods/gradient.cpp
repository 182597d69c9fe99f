// The methods that need one gradient.
#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

double one_gradient(const Probe& /*probe*/, const Options& /*options*/) { return kGradientWork; }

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

}  // namespace

Method gradient_method() {
  return {.about = {.name = "gradient", .summary = "the gradient", .needs = {.gradients = true}},
          .work = one_gradient,
          .run = [](Probe& probe, Options&) { return summed(probe, gradient_of(probe)); },
          .reads_gradient = true};
}

Method saliency_method() {
  return {.about = {.name = "saliency",
                    .summary = "the gradient's absolute value",
                    .options = {word_option("channels", {"each", "max"}, "max takes a pixel's largest")},
                    .needs = {.gradients = true}},
          .work = one_gradient,
          .run = saliency,
          .reads_gradient = true};
}

Method gradient_input_method() {
  return {
      .about = {.name = "gradient_input",
                .summary = "(input - baseline) times the gradient",
                .options = {word_option("gradient", {"signed", "absolute"}, "absolute is what Novello et al. print")},
                .needs = {.gradients = true}},
      .by_default = true,
      .work = one_gradient,
      .run = gradient_input,
      .run_nearby = gradient_input_nearby,
      .reads_gradient = true};
}

}  // namespace incompat::detail
