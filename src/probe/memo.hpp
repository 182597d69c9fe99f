/// Results that several methods or scores need at one input, such as the drop when each feature alone is removed.
#pragma once

#include <map>
#include <typeindex>

#include "incompat/probe/probe.hpp"

namespace incompat::detail {

/// One table for each type of result, so that a key can never bring back a result of another type.
class Memo {
 public:
  template <class Result>
  [[nodiscard]] std::map<std::string, Result>& table() {
    std::shared_ptr<void>& table = tables_[typeid(Result)];
    if (!table) table = std::make_shared<std::map<std::string, Result>>();
    return *static_cast<std::map<std::string, Result>*>(table.get());
  }

 private:
  std::map<std::type_index, std::shared_ptr<void>> tables_;
};

[[nodiscard]] Memo& memo_of(const Probe& probe);

/// Calls `make` the first time that this probe is asked for the key, and returns that result from then on. The result
/// lives as long as the probe, so it must not hold the probe itself.
template <class Make>
[[nodiscard]] auto& remembered(const Probe& probe, std::string_view key, Make make) {
  auto& results = memo_of(probe).table<decltype(make())>();
  const auto found = results.find(std::string(key));
  return found != results.end() ? found->second : results.emplace(key, make()).first->second;
}

}  // namespace incompat::detail
