#include "metrics/built_in.hpp"

namespace incompat::detail {
namespace {

SampledForm run_alignment(Probe& probe, Options& options) {
  require(options.is("reference", "off") != options.is("mask", "off"),
          "alignment needs one of reference=FILE, reference=METHOD and mask=FILE.");
  const Index d = probe.features().count();
  if (options.is("mask", "off")) {
    const Vector wanted = Reference::in(probe, options).attribution(probe);
    return structured_form({.diagonal = Vector::Ones(d)}, wanted, wanted.squaredNorm());
  }
  const std::string& path = options.text("mask");
  Array mask = read_array(path, probe.options().encoding);
  require(mask.values.allFinite(), "{} holds NaN or infinity. Use 0 outside the region, and 1 inside.", path);
  mask.values = (mask.values.array() != 0).cast<double>();
  const Vector inside = concerning(path, [&] { return pooled(probe, mask, Pooling::kMean); });
  return structured_form({.diagonal = (inside.array() < 0.5).cast<double>()}, Vector::Zero(d), 0);
}

}  // namespace

Metric alignment_metric() {
  return {.about = {.name = "alignment",
                    .summary = "the squared distance to a given attribution, or the squares outside a given region",
                    .options = {text_option("reference", "off", "the attribution: a file or a method",
                                            Option::Type::kReference),
                                text_option("mask", "off",
                                            "a file that is not 0 in the region; half of a feature must lie in it",
                                            Option::Type::kFile)}},
          .work = work_of_reference,
          .run = run_alignment};
}

}  // namespace incompat::detail
