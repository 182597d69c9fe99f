#include "metrics/built_in.hpp"

namespace incompat::detail {

Metric user_metric() {
  return {.about = {.name = "user",
                    .summary = "your own form; its path alone, ending in .npz or .json, names it too",
                    .options = {text_option("file", "off", "with A, b and c, or with rows G, targets y and weights w",
                                            Option::Type::kFile)}},
          .run = [](Probe& probe, Options& options) {
            require(!options.is("file", "off"), "user needs a form, as in user:file=form.npz.");
            return read_form(options.text("file"), probe.options().encoding);
          }};
}

}  // namespace incompat::detail
