// A user's plain function as a method.
#include "games/tensor_game.hpp"
#include "incompat/attribution/method.hpp"
#include "methods/pooling.hpp"
#include "support/require.hpp"

namespace incompat {

Method method_of(const std::string& name, ModelExplainer explainer) {
  return {.about = {.name = name, .needs = {.entries = true}},
          .work = [](const Probe&, const Options&) { return 1.0; },
          .run =
              [name, call = std::move(explainer)](Probe& probe, Options&) {
                Array map = call(detail::tensor_of(probe.game())->runner(), probe.input(), probe.target().index);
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
