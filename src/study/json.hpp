#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "incompat/analysis/finding.hpp"

namespace incompat::detail {

/// Keys keep their order. NaN and infinity are written as null.
using Json = nlohmann::ordered_json;

[[nodiscard]] inline Json json_of(const Vector& values) { return std::vector<double>(values.begin(), values.end()); }

[[nodiscard]] inline Json json_of(const Estimate& estimate) {
  return {{"value", estimate.value}, {"low", estimate.low}, {"high", estimate.high}};
}

[[nodiscard]] inline Json json_of(double value) { return value; }
[[nodiscard]] inline Json json_of(Index value) { return value; }

template <class T>
[[nodiscard]] Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

[[nodiscard]] inline std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace incompat::detail
