/// Finding inputs in files and arrays, and fitting them to what a model takes.
///
///     const Input cat = read_input("cat.png", *model);
///     const std::vector<InputSource> all = find_inputs({"images", "more.npy"}, *model, {.layout = Layout::kHwc});
#pragma once

#include <filesystem>

#include "incompat/io/array.hpp"
#include "incompat/model/model.hpp"

namespace incompat {

enum class Layout : std::uint8_t {
  kAutomatic,  ///< an image if it has three axes and one end has size 1 or 3
  kChw,
  kHwc,
  kHw,
  kPlain,  ///< a table row, series or volume
};

/// One input, in the model's input space and without a batch axis.
struct Input {
  std::string name = "input";
  Shape shape;
  Vector values;
  Layout layout = Layout::kAutomatic;
  std::vector<std::string> entry_names{};  ///< columns or tokens
  Vector column_means{};                   ///< of the table that it is a row of: its `mean` baseline

  /// How it was made from its file. Baselines and maps from files get the same treatment.
  std::optional<Preprocessing> preprocessing{};
  bool transposed = false;
  std::vector<std::string> notices{};
  std::filesystem::path file{};  ///< that it was read from, which a run therefore never replaces
};

struct InputOptions {
  Layout layout = Layout::kAutomatic;  ///< of the array as it is given, which is transposed if the model needs that
  std::optional<bool> stack{};         ///< whether an array's first axis lists inputs; found from the model when empty
  std::optional<Preprocessing> preprocessing{};  ///< in place of the model's own
  std::vector<std::string> label_columns{};      ///< to leave out of a table
  std::string decimal{};                         ///< "point" or "comma", for a table where that is in doubt
  Spelling spelling = as_flag;                   ///< of the arguments that notices name
};

/// An input that is read only when its turn comes, so that a data set need not fit in memory. `load` throws
/// InvalidInput for a bad file.
struct InputSource {
  std::string name;
  std::function<Input()> load;
};

/// The inputs in images, arrays, tables, folders of those, and .txt lists of paths. A stack or table gives one for
/// each item, named "stem-INDEX". The model must outlive the result.
[[nodiscard]] std::vector<InputSource> find_inputs(const std::vector<std::filesystem::path>& paths, Model& model,
                                                   const InputOptions& options = {});

/// The one input in a file.
[[nodiscard]] Input read_input(const std::filesystem::path& path, Model& model, const InputOptions& options = {});

/// The inputs in an array: one, or a stack.
[[nodiscard]] std::vector<InputSource> inputs_in(Array array, const std::string& name, Model& model,
                                                 const InputOptions& options = {});

}  // namespace incompat
