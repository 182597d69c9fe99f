#include "methods/entries.hpp"

#include "incompat/attribution/explain.hpp"

namespace incompat {
namespace detail {
namespace {

std::string_view words_for(Lack lack) {
  switch (lack) {
    case Lack::kEntries:
      return "a tensor of entries";
    case Lack::kNoise:
      return "entries that can take noise";
    case Lack::kBlending:
      return "features that can be kept in part";
    case Lack::kGradients:
      return "gradients";
    default:
      return "gradients at a spatial layer";
  }
}

}  // namespace

const Entries<Method>& built_in_methods() {
  static const Entries<Method> all{
#define INCOMPAT_METHOD(name) built_in(name##_method()),
#include "methods/methods.def"
#undef INCOMPAT_METHOD
  };
  return all;
}

Lack lack_of(const Abilities& needs, const Abilities& has) {
  if (needs.entries && !has.entries) return Lack::kEntries;
  if (needs.noise && !has.noise) return Lack::kNoise;
  if (needs.blending && !has.blending) return Lack::kBlending;
  if (needs.gradients && !has.gradients) return Lack::kGradients;
  if (needs.layers && !has.layers) return Lack::kLayers;
  return needs.image && !has.image ? Lack::kImage : Lack::kNothing;
}

void require_abilities(const About& about, const Abilities& has) {
  const Lack lack = lack_of(about.needs, has);
  require(lack != Lack::kImage, "{} needs an image, and the input is not one. Use another, or pass [[layout]].",
          about.name);
  require(lack == Lack::kNothing, "{} needs {}, which this model does not give. Leave it out.", about.name,
          words_for(lack));
}

void require_abilities(const Method& method, const Abilities& has) {
  const Lack lack = lack_of(method.about.needs, has);
  if (lack == Lack::kNothing || lack == Lack::kImage) return require_abilities(method.about, has);
  Entries<Method> usable = built_in_methods();
  std::erase_if(usable, [&](const auto& other) { return lack_of(other->about.needs, has) != Lack::kNothing; });
  refuse("{} needs {}, which this model does not give. These methods work: {}.", method.about.name, words_for(lack),
         names_of(usable));
}

double work_of(const Probe& probe, const MethodChoice& method) {
  return method.entry->work ? method.entry->work(probe, method.options) : 0;
}

}  // namespace detail

Attribution explain(Probe& probe, const std::string& method) {
  return explain(probe, detail::choose(detail::built_in_methods(), method, "method"));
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
  // What the method itself recorded, such as the layer that it found, stands before the option that asked for it.
  result.settings.merge(options.settings());
  return result;
}

}  // namespace incompat
