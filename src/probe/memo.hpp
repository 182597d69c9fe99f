/// Results that several methods or scores need at one input, such as the drop when each feature alone is removed.
#pragma once

#include <map>
#include <typeindex>

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// The type is part of the key, so that a name can never bring back a result of another type.
using Memo = std::map<std::pair<std::type_index, std::string>, std::shared_ptr<void>>;

[[nodiscard]] Memo& memo_of(const Probe& probe);

/// Calls `make` the first time that this probe is asked for the key, and returns that result from then on. The result
/// lives as long as the probe, so it must not hold the probe itself.
template <class Make>
[[nodiscard]] auto& remembered(const Probe& probe, std::string_view key, Make make) {
  using Result = decltype(make());
  std::shared_ptr<void>& result = memo_of(probe)[{typeid(Result), std::string(key)}];
  if (!result) result = std::make_shared<Result>(make());
  return *static_cast<Result*>(result.get());
}

}  // namespace incompat::detail
