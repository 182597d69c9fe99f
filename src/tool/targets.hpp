/// The classes that --target and --targets name.
#pragma once

#include "incompat/inputs/input.hpp"
#include "model/outputs.hpp"

namespace incompat::tool {

/// A class's position, or its label.
[[nodiscard]] detail::ChosenClass class_in(const std::string& text, const std::vector<std::string>& labels);

struct Targets {
  std::vector<Index> classes;  ///< one for each input
  std::vector<Notice> notices{};
};

/// From an array or a list in the inputs' order, or from a table that names the inputs by path, file name or stem.
[[nodiscard]] Targets read_targets(const std::string& path, const std::vector<InputSource>& inputs,
                                   const std::vector<std::string>& labels);

}  // namespace incompat::tool
