// Runs a method and checks its result, and makes a method of a user's plain function.
#include "games/tensor_game.hpp"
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

Method method_of(const std::string& name, ModelExplainer explainer) {
  return {.about = {.name = name, .needs = {.entries = true}},
          .work = [](const Probe&, const Options&) { return 1.0; },
          .run =
              [name, call = std::move(explainer)](Probe& probe, Options&) {
                Array map = detail::tensor_of(probe.game())->runner().with([&](Model& model) {
                  return call(model, probe.input(), probe.target().index);
                });
                Vector values = detail::concerning(name, [&] { return detail::pooled(probe, map); });
                return Attribution{std::move(values), std::move(map), {{"pool", "sum"}}};
              }};
}

Method method_of(const std::string& name, Explainer explainer) {
  Method method = method_of(
      name, [call = std::move(explainer)](Model&, const Input& input, Index target) { return call(input, target); });
  method.holds_its_model = true;
  return method;
}

}  // namespace incompat
