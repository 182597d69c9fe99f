#include "registry/dependencies.hpp"

#include "metrics/reference.hpp"

namespace incompat::detail {

void Dependencies::add(std::string_view kind, const About& about, const Options& options) {
  const std::string key = fmt::format("{} {}", kind, about.name);
  revisions[key] = about.revision;
  if (!about.built_in) users_own.insert(key);
  for (const Option& option : options.table()) {
    const OptionValue& value = options.value(option.name);
    if (option.type == Option::Type::kFile && value.text != "off") files.emplace(value.text);
    if (const auto* reference = std::any_cast<Reference>(&value.meaning)) {
      if (reference->method) {
        add(*reference->method);
      } else {
        files.insert(reference->file);
      }
    } else if (option.type == Option::Type::kReference && value.text == "auto") {
      for (const bool has_gradients : {true, false}) add(automatic_reference(has_gradients));
    }
  }
}

}  // namespace incompat::detail
