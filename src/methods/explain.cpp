// Runs a method, and checks its result.
#include "methods/built_in.hpp"

namespace incompat {

const detail::Entries<Method>& detail::built_in_methods() {
  static const Entries<Method> all{
#define INCOMPAT_METHOD(name) built_in(name##_method()),
#include "methods/methods.def"
#undef INCOMPAT_METHOD
  };
  return all;
}

Attribution explain(Probe& probe, const MethodChoice& method) {
  detail::require_abilities(*method.entry, probe.abilities());
  Options options = method.options;
  Attribution result = method.entry->run(probe, options);
  detail::require(result.values.size() == probe.features().count(),
                  "{} gave {} values for {} features. Give one for each; `pool` sums a finer map.", method.label,
                  result.values.size(), probe.features().count());
  detail::require(result.values.allFinite(), "{} overflowed on this input. Scale the input or the model's output.",
                  method.label);
  // A setting that the method recorded itself, such as the layer that it found, wins over the option of that name.
  result.settings.merge(options.settings());
  return result;
}

}  // namespace incompat
