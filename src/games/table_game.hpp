/// A game that is a stored table of the values of all its masks.
#pragma once

#include <filesystem>

#include "incompat/probe/game.hpp"

namespace incompat::detail {

/// Reads a .npz file as shapiq writes it, and returns the 2^d values, where bit i of a position keeps feature i. A file
/// without `coalitions` must have its `values` in that order.
[[nodiscard]] Vector read_game_table(const std::filesystem::path& path);

[[nodiscard]] const ModelInfo& model_of_tables();
[[nodiscard]] std::shared_ptr<Game> table_game(Vector values);

}  // namespace incompat::detail
