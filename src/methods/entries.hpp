/// Lists of methods, metrics or scores, and how a user's text picks from one.
#pragma once

#include <ranges>

#include "incompat/attribution/method.hpp"
#include "support/options.hpp"
#include "support/require.hpp"

namespace incompat::detail {

template <class Entry>
using Entries = std::vector<std::shared_ptr<const Entry>>;

template <class Entry>
[[nodiscard]] std::shared_ptr<const Entry> built_in(Entry entry) {
  entry.about.built_in = true;
  return std::make_shared<const Entry>(std::move(entry));
}

/// A later entry hides an earlier one of its name, unless the text has options and it takes none. A user's name may
/// itself hold a colon, so the whole text is tried first.
template <class Entry>
[[nodiscard]] std::shared_ptr<const Entry> find_entry(const Entries<Entry>& entries, std::string_view text) {
  const std::string name = name_in(text);
  std::shared_ptr<const Entry> by_whole_text;
  std::shared_ptr<const Entry> by_name;
  for (const auto& entry : entries) {
    if (entry->about.name == text) by_whole_text = entry;
    if (entry->about.name == name && (!by_name || !entry->about.options.empty())) by_name = entry;
  }
  return by_whole_text ? by_whole_text : by_name;
}

template <class Entry>
[[nodiscard]] std::string names_of(const Entries<Entry>& entries) {
  std::vector<std::string> names;
  for (const auto& entry : entries) names.push_back(entry->about.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

template <class Entry>
[[nodiscard]] Choice<Entry> with_defaults(std::shared_ptr<const Entry> entry) {
  const About& about = entry->about;
  return {about.name, std::move(entry), Options::defaults(about.name, about.options)};
}

template <class Entry>
[[nodiscard]] Choice<Entry> choose(const Entries<Entry>& entries, const std::string& text, std::string_view kind) {
  const auto entry = find_entry(entries, text);
  if (!entry) refuse("'{}' is not a {}. Use one of: {}.", name_in(text), kind, names_of(entries));
  if (entry->about.name == text) return with_defaults(entry);
  return {text, entry, Options(text, entry->about.options)};
}

#define INCOMPAT_METHOD(name) Method name##_method();
#include "methods/methods.def"
#undef INCOMPAT_METHOD

[[nodiscard]] const Entries<Method>& built_in_methods();

/// The first ability that is needed and absent.
enum class Lack : std::uint8_t { kNothing, kEntries, kNoise, kBlending, kGradients, kLayers, kImage };
[[nodiscard]] Lack lack_of(const Abilities& needs, const Abilities& has);

/// Refuses an entry that needs more than there is. For a method, the error lists those that work.
void require_abilities(const About& about, const Abilities& has);
void require_abilities(const Method& method, const Abilities& has);

[[nodiscard]] double work_of(const Probe& probe, const MethodChoice& method);

}  // namespace incompat::detail
