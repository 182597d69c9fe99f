#include "metrics/reference.hpp"

#include <fmt/ranges.h>

#include "methods/built_in.hpp"
#include "probe/memo.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

Reference Reference::in(const Probe& probe, const Options& options, const std::string& option) {
  if (const auto* given = std::any_cast<Reference>(&options.value(option).meaning)) return *given;
  require(options.is(option, "auto"), "{}: {} is '{}'. Give a method or a file.", options.name(), option,
          options.text(option));
  return {.method = automatic_reference(probe.abilities().gradients)};
}

Vector Reference::attribution(Probe& probe) const {
  if (method) {
    // A report reads it again, to see whether one of the user's maps is the same.
    const std::string key = fmt::format("reference {} {}", method->label, method->options.settings());
    return remembered(probe, key, [&] { return explain(probe, *method).values; });
  }
  const Array map = read_array(file, probe.options().encoding);
  return concerning(file.string(), [&] { return pooled(probe, map); });
}

namespace detail {

MethodChoice automatic_reference(bool has_gradients) {
  return with_defaults(built_in(has_gradients ? gradient_input_method() : occlusion_method()));
}

Option reference_option() {
  return text_option("reference", "auto",
                     "a method (as hsic+samples=200) or a file; auto is gradient_input, or occlusion",
                     Option::Type::kReference);
}

Reference settled_reference(Probe& probe, Options& options) {
  Reference reference = Reference::in(probe, options);
  if (!options.is("reference", "auto") || !reference.method) return reference;
  if (!probe.abilities().gradients) {
    probe.notice("The model gives no gradients, so the reference explainer is occlusion and not gradient_input.");
  }
  options.settle("reference", reference.method->label);
  return reference;
}

double work_of_reference(const Probe& probe, const Options& options) {
  if (options.is("reference", "off")) return 0;
  const Reference reference = Reference::in(probe, options);
  return reference.method ? work_of(probe, *reference.method) : 0;
}

}  // namespace detail
}  // namespace incompat
