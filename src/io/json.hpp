#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "incompat/types.hpp"

namespace incompat::detail {

/// Keys keep their order. NaN and infinity are written as null.
using Json = nlohmann::ordered_json;

[[nodiscard]] inline Json json_of(const Vector& values) { return std::vector<double>(values.begin(), values.end()); }

template <class T>
[[nodiscard]] Json json_of(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// Null stands for a number that JSON cannot hold.
[[nodiscard]] inline double number_in(const Json& json) {
  return json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
}

[[nodiscard]] inline Vector vector_in(const Json& json) {
  Vector values(std::ssize(json));
  for (Index i = 0; i < values.size(); ++i) values[i] = number_in(json.at(i));
  return values;
}

template <class T>
[[nodiscard]] std::optional<T> optional_in(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<T>());
}

/// A JSON list with `write(item)` for each item.
template <class Item, class Write>
[[nodiscard]] Json list_of(const std::vector<Item>& items, const Write& write) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(std::invoke(write, item));
  return list;
}

/// A vector with `read(item)` for each item of a JSON list. Null counts as an empty list.
template <class Read>
[[nodiscard]] auto items_of(const Json& list, const Read& read) {
  std::vector<std::invoke_result_t<Read, const Json&>> items;
  for (const Json& item : list) items.push_back(read(item));
  return items;
}

[[nodiscard]] inline std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace incompat::detail
