/// The classes that --target and --targets name.
#pragma once

#include "incompat/inputs/input.hpp"
#include "model/outputs.hpp"

namespace incompat::tool {

/// Finds the class that a text names, by its number or its label.
[[nodiscard]] detail::ChosenClass class_in(const std::string& text, const std::vector<std::string>& labels);

struct Targets {
  std::vector<Index> classes;  ///< one for each input
  std::vector<Notice> notices{};
};

/// Reads an array or a list in the inputs' order, or a table that names the inputs by path, file name or stem.
[[nodiscard]] Targets read_targets(const std::string& path, const std::string& encoding,
                                   const std::vector<InputSource>& inputs, const std::vector<std::string>& labels);

}  // namespace incompat::tool
