/// The random draws of methods, metrics and scores.
#pragma once

#include "incompat/attribution/method.hpp"
#include "sampling/random.hpp"

namespace incompat::detail {

[[nodiscard]] inline Option seed_option() {
  Option option = count_option("seed", 0, "another number gives independent draws", 0);
  option.quoted = Option::Quoted::kIfChanged;
  return option;
}

/// Returns an entry's random stream, which is keyed by its name and its `seed` option.
[[nodiscard]] inline std::uint64_t stream_for(const Probe& probe, const Options& options) {
  return probe.stream(options.name() + "/" + std::to_string(options.count("seed")));
}

/// Returns points in [0, 1) from the entry's `sampler`, with a notice if Sobol's sequence has too few dimensions.
[[nodiscard]] inline Rows sampler_points(Probe& probe, const Options& options, Index points, Index dimensions) {
  if (options.is("sampler", "sobol") && dimensions > kSobolDimensions) {
    probe.notice(fmt::format("Sobol's sequence has {} dimensions; {} takes the rest from a Latin hypercube.",
                             kSobolDimensions, options.name()));
  }
  return design(options.text("sampler"), stream_for(probe, options), points, dimensions);
}

/// Returns a series of copies of the input, with Gaussian noise of these standard deviations.
[[nodiscard]] inline InputFill noisy_inputs(const Probe& probe, std::uint64_t stream, Vector sigmas) {
  return [&input = probe.input().values, stream, sigmas = std::move(sigmas)](Index draw,
                                                                             Eigen::Ref<Eigen::RowVectorXd> row) {
    row = input + sigmas.cwiseProduct(Random(stream, draw).normals(input.size()));
  };
}

/// A method makes random draws if it has an option named `seed`.
[[nodiscard]] inline bool is_random(const MethodChoice& method) { return method.options.has("seed"); }

/// Estimates one pass for each of the `samples`.
[[nodiscard]] inline double work_of_samples(const Probe& /*probe*/, const Options& options) {
  return options.number("samples");
}

}  // namespace incompat::detail
