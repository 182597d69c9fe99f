// A metric with a parameter, swept against two of the library's, and the terms of the paper's theorem.
#include <cstdio>
#include <incompat/incompat.hpp>
#include <random>

namespace {

using incompat::Index;
using incompat::Vector;

constexpr Index kFeatures = 6;

/// Infidelity under noise that is correlated between neighbouring features, by `rho`.
incompat::SampledForm sample_correlated(incompat::Probe& probe, incompat::Options& options) {
  constexpr double kSigma = 0.5;
  const Index d = probe.features().count();
  const double rho = options.number("rho");

  // The stream does not depend on rho, so every value of a sweep gets the same normal numbers.
  std::mt19937_64 random(probe.stream(options.name()));
  std::normal_distribution<double> normal(0, kSigma);
  incompat::Rows noise(options.count("samples"), d);
  for (auto row : noise.rowwise()) {
    row[0] = normal(random);
    for (Index i = 1; i < d; ++i) row[i] = rho * row[i - 1] + std::sqrt(1 - rho * rho) * normal(random);
  }
  const Vector drops = probe.value() - probe.values(incompat::Rows(1 - noise.array()), probe.features()).array();
  return incompat::SampledForm::from_draws({.G = noise, .y = drops});
}

incompat::Metric correlated() {
  return {.about = {.name = "correlated",
                    .summary = "error in predicting the change under noise that neighbours share",
                    .options = {incompat::number_option("rho", 0.5, "the correlation of neighbours", -0.99, 0.99),
                                incompat::count_option("samples", "auto", "draws")},
                    .needs = {.blending = true}},
          .run = sample_correlated,
          .targets_are_effects = true};
}

/// Each feature acts alone, and three neighbours act together.
Vector model(const Vector& x) {
  return Vector::Constant(1, x.dot(Vector::LinSpaced(kFeatures, 0.5, 1.5)) + 2 * x[1] * x[2] * x[3]);
}

void print_sweep(const incompat::InputResult& result, const std::string& other) {
  std::printf("correlated against %s\n", other.c_str());
  for (const incompat::SweepStep& step : result.sweep) {
    for (const incompat::SweptPair& pair : step.pairs) {
      if (pair.first != "correlated" || pair.second != other) continue;
      std::printf("  rho %-4s index %.4f, joint share %.4f", step.value.c_str(), pair.estimate.value().value,
                  pair.joint_share.value());
      if (const auto& change = pair.change.index) std::printf(", change %+.4f to %+.4f", change->low, change->high);
      std::printf("\n");
    }
  }
}

void print_terms(const incompat::PairResult& pair) {
  std::printf("the paper's terms, against %s\n", pair.second.c_str());
  double sum = 0;
  for (const incompat::Mode& mode : pair.modes) {
    const double beta1 = mode.paper_beta1.value();
    const double beta2 = mode.paper_beta2.value();
    const double term = std::pow(beta1 - mode.lambda * beta2, 2) / (mode.lambda * (1 + mode.lambda));
    std::printf("  lambda %.4f, beta1 %+.4f, beta2 %+.4f, term %.6f\n", mode.lambda, beta1, beta2, term);
    sum += term;
  }
  std::printf("sum %.6f, index %.6f\n", sum, pair.index);
}

}  // namespace

int main() try {
  incompat::ReportOptions options{.metrics = {"correlated", "deletion_infidelity", "insertion_infidelity"},
                                  .methods = {{"occlusion"}},
                                  .samples = 4096,
                                  .sweep = "rho=0,0.5,0.9"};
  options.registry.add(correlated());
  const incompat::Input input{.shape = {kFeatures}, .values = Vector::Ones(kFeatures)};
  const incompat::InputResult result = incompat::report(*incompat::function_model(model), input, options).input(0);

  print_sweep(result, "deletion_infidelity");
  print_sweep(result, "insertion_infidelity");
  print_terms(result.pair("correlated", "insertion_infidelity"));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
