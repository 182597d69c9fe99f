/// What a model's results are, and which of them is meant. The runtimes and the Python package both decide it here.
#pragma once

#include <string_view>

#include "incompat/model/model.hpp"

namespace incompat::detail {

/// Reads a kind as `returns` and a model's description spell it. Returns nothing for any other word.
[[nodiscard]] std::optional<OutputKind> output_kind_named(std::string_view name);

/// Returns the kind of output that a network's last operations prove, or an empty name. The operations are the names
/// of autograd's nodes, the last first.
[[nodiscard]] std::string kind_made_by(const std::vector<std::string>& operations);

struct NamedResult {
  std::string name;  ///< empty in a plain tuple
  bool real = true;  ///< floating-point numbers that the caller can read
};

struct ChosenResult {
  std::size_t position = 0;
  std::optional<Notice> notice{};
};

/// Chooses the result that `wanted` names or numbers. Without that it is the only real one, or the one named "logits"
/// or else "probabilities". Any other choice would be a guess, and is refused.
[[nodiscard]] ChosenResult choose_result(const std::vector<NamedResult>& results, const std::string& wanted,
                                         Spelling spelling = as_flag);

/// The position of the class with this label. Case does not count where that leaves no doubt, and one of several
/// names with commas between them will do.
[[nodiscard]] Index class_named(const std::vector<std::string>& labels, const std::string& name);

}  // namespace incompat::detail
