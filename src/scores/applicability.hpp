/// How a score says that it does not apply to an input or a model.
#pragma once

#include "incompat/metrics/metrics.hpp"
#include "support/require.hpp"

namespace incompat::detail {

/// Throws Inapplicable. The reason is one sentence without a full stop, and may name an [[argument]] as in `require`.
template <class... Args>
[[noreturn]] void does_not_apply(fmt::format_string<Args...> reason, Args&&... values) {
  throw Inapplicable(phrase(reason, std::forward<Args>(values)...), Phrase());
}

template <class... Args>
void applies_if(bool condition, fmt::format_string<Args...> reason, Args&&... values) {
  if (!condition) does_not_apply(reason, std::forward<Args>(values)...);
}

inline void need_entries(const Probe& probe) {
  applies_if(probe.abilities().entries, "the input is no tensor of entries");
}

inline void need_noise(const Probe& probe) {
  applies_if(probe.abilities().entries && probe.abilities().noise, "the input has no entries that can take noise");
}

inline void need_classes(const Probe& probe) {
  applies_if(probe.target().probability && probe.target().box.empty(),
             "the outputs are not known to be classes; say what they are with [[returns]]");
}

inline constexpr const char* kFixedMapReason = "a fixed map cannot be computed again";
inline constexpr const char* kZeroMapReason = "the attribution is zero everywhere";

}  // namespace incompat::detail
