#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "incompat/io/array.hpp"

namespace incompat::detail {

/// The arrays of a .npz archive or of a JSON object, each read when it is asked for.
struct NamedArrays {
  std::set<std::string> names;
  std::function<Array(const std::string&)> read;
  bool from_text = false;

  [[nodiscard]] bool has(const std::string& name) const { return names.contains(name); }
};

/// Reads an archive, or else JSON text in this encoding. The bytes must outlive the result.
[[nodiscard]] NamedArrays parse_named_arrays(std::string_view bytes, const std::string& encoding = {});

}  // namespace incompat::detail
