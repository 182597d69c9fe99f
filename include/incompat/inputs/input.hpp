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
  kPlain,  ///< a table's row, or anything else whose axes have no meaning
  kCt,     ///< a series: channels and time
  kTc,
  kDhw,  ///< a volume or a video
  kCdhw,
  kDhwc,
  kTokens,  ///< a sentence, with one token's embedding in each row
};

/// One input, in the model's input space and without a batch axis.
struct Input {
  std::string name = "input";
  Shape shape;
  Vector values;
  Layout layout = Layout::kAutomatic;
  std::vector<std::string> entry_names{};  ///< one for each entry, for each feature, or for each channel
  Vector column_means{};                   ///< the `mean` baseline, if the input is a table's row

  /// How it was made from its file. Baselines and maps from files get the same treatment.
  std::optional<Preprocessing> preprocessing{};
  bool transposed = false;
  std::vector<std::string> notices{};
  std::filesystem::path file{};  ///< the file that it was read from, which a run never overwrites

  std::vector<std::string> warnings{};  ///< what was guessed in reading it

  /// Entries that hold a code, as for a category. They get no noise, and are kept or removed whole. So is a NaN, which
  /// stands for a missing value.
  std::vector<Index> discrete{};
  Vector column_spreads{};           ///< the unit of the noise on each entry, in place of the input's range
  std::vector<std::string> shown{};  ///< each entry's value as a page should show it
  Shape source_size{};               ///< the height and width of the image that it was made from
};

/// Where an attribution belongs: a mask that is not 0 there, for each feature, pixel or entry, or of the size that the
/// image had before it was preprocessed; or boxes, each a row of x1, y1, x2, y2 in the pixels of that image.
struct Region {
  Array values;
  bool are_boxes = false;  ///< otherwise the shape says what they are
};

struct InputOptions {
  Layout layout = Layout::kAutomatic;  ///< of the array as it is given, which is transposed if the model needs that
  std::optional<bool> stack{};         ///< whether an array's first axis lists inputs; found from the model when empty
  std::optional<Preprocessing> preprocessing{};  ///< in place of the model's own
  std::vector<std::string> label_columns{};      ///< the columns to leave out of a table
  std::string decimal{};                         ///< "point" or "comma", for a table where that is in doubt
  Spelling spelling = as_flag;                   ///< how notices write the names of arguments
  std::optional<bool> header{};                  ///< whether a table's first row names its columns
  bool one_at_a_time = false;                    ///< the model must never be tried on a batch of two
  std::string encoding{};  ///< of tables and lists of paths, such as cp1252 or utf-16; UTF-8 when empty
};

/// An input that is read only when its turn comes, so that a data set need not fit in memory. `load` throws
/// InvalidInput for a bad file.
struct InputSource {
  std::string name;
  std::function<Input()> load;
  std::filesystem::path file{};  ///< the input's file, unless that holds other inputs too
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
