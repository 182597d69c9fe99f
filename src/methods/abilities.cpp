#include "methods/abilities.hpp"

#include "methods/built_in.hpp"

namespace incompat::detail {
namespace {

std::string_view words_for(Lack lack) {
  constexpr std::array kWords{"",
                              "a tensor of entries",
                              "entries that can take noise",
                              "features that can be kept in part",
                              "gradients",
                              "gradients at a spatial layer",
                              "an image"};
  return kWords.at(static_cast<std::size_t>(lack));
}

}  // namespace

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

}  // namespace incompat::detail
