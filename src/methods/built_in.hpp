/// Every built-in method includes this header. To add one, write a file with a function NAME_method() that returns a
/// Method, and add its line to methods.def.
#pragma once

#include "forms/linalg.hpp"
#include "incompat/attribution/explain.hpp"
#include "inputs/geometry.hpp"
#include "methods/abilities.hpp"
#include "methods/cells.hpp"
#include "methods/draws.hpp"
#include "methods/pooling.hpp"
#include "methods/signal_checks.hpp"
#include "probe/noise.hpp"
#include "probe/rounding.hpp"
#include "probe/work.hpp"
#include "support/limits.hpp"
#include "support/options.hpp"
#include "support/require.hpp"

namespace incompat::detail {

#define INCOMPAT_METHOD(name) Method name##_method();
#include "methods/methods.def"
#undef INCOMPAT_METHOD

/// A list of methods, of metrics or of scores.
template <class Entry>
using Entries = std::vector<std::shared_ptr<const Entry>>;

template <class Entry>
[[nodiscard]] std::shared_ptr<const Entry> built_in(Entry entry) {
  entry.about.built_in = true;
  return std::make_shared<const Entry>(std::move(entry));
}

template <class Entry>
[[nodiscard]] Choice<Entry> with_defaults(std::shared_ptr<const Entry> entry) {
  const About& about = entry->about;
  return {about.name, std::move(entry), Options::defaults(about.name, about.options)};
}

template <class Entry>
[[nodiscard]] std::string names_of(const Entries<Entry>& entries) {
  std::vector<std::string> names;
  for (const auto& entry : entries) names.push_back(entry->about.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

[[nodiscard]] const Entries<Method>& built_in_methods();

}  // namespace incompat::detail
