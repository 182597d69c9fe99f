// Finds the inputs in files and arrays.
#include "incompat/inputs/input.hpp"

#include "inputs/columns.hpp"
#include "inputs/files.hpp"
#include "inputs/geometry.hpp"
#include "io/encoding.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it
namespace fs = std::filesystem;

using Sources = std::vector<InputSource>;

Sources sources_of(const Shape& shape, const std::function<Array(std::optional<Index>)>& read, const std::string& name,
                   const std::string& stem, Model& model, const InputOptions& options) {
  const auto arrangement = std::make_shared<Arrangement>(arrange(shape, model, options));
  // The rows of a matrix are a table's, whose columns may be of unlike scale.
  const bool is_table =
      arrangement->stack && arrangement->shape.size() == 1 && shape[0] > 1 && count_of(shape) <= limits::kInputEntries;
  const auto spreads = std::make_shared<Vector>(is_table ? spreads_if_unlike(read(std::nullopt).matrix()) : Vector());
  const auto source = [&](const std::string& label, std::optional<Index> item) {
    return InputSource{label, [arrangement, read, label, item, spreads] {
                         Input input = arrangement->input_of(read(item), label);
                         input.column_spreads = *spreads;
                         return input;
                       }};
  };
  if (!arrangement->stack) return {source(name, std::nullopt)};
  require(shape[0] <= limits::kInputs, "{} inputs are past the limit of {}. Split the array.", shape[0],
          limits::kInputs);
  Sources sources;
  for (Index i = 0; i < shape[0]; ++i) sources.push_back(source(fmt::format("{}-{}", stem, i), i));
  return sources;
}

Sources sources_in_memory(Array array, const std::string& name, const std::string& stem, Model& model,
                          const InputOptions& options) {
  const auto whole = std::make_shared<Array>(std::move(array));
  const auto read = [whole](std::optional<Index> item) { return item ? item_of(*whole, *item) : *whole; };
  return sources_of(whole->shape, read, name, stem, model, options);
}

/// `columns` are those of the first table with a header, whose order later tables take.
Sources sources_in_table(const fs::path& path, const std::string& stem, Model& model, const InputOptions& options,
                         std::vector<std::string>& columns) {
  const auto table = std::make_shared<Table>(read_table(
      path, {options.label_columns, options.decimal, options.header, options.encoding, /*allows_missing=*/true}));
  if (columns.empty()) columns = table->names;
  if (const auto order = positions_by_name(columns, table->names); order && columns.size() == table->names.size()) {
    if (!columns.empty()) table->values = table->values(Eigen::placeholders::all, *order).eval();
    table->names = columns;
  }
  const Index width = table->values.cols();
  require(accepts(model, {width}),
          "{} has {} columns of numbers, which the model does not take{}. Leave a label out with [[label_column]].",
          path.string(), width,
          model.info().input_shape.empty() ? "" : fmt::format(" (it takes {})", shape_text(model.info().input_shape)));
  if (table->missing && !takes_missing_values(model, {width}, table->values))
    throw table->missing->after(path.string() + ": ");

  const auto any_row = std::make_shared<Input>(Input{.shape = {width},
                                                     .layout = Layout::kPlain,
                                                     .entry_names = table->names,
                                                     .column_means = means_of_columns(table->values),
                                                     .column_spreads = spreads_if_unlike(table->values)});
  for (const Phrase& guess : table->guesses) any_row->warnings.push_back(guess.text(options.spelling));
  Sources sources;
  for (Index i = 0; i < table->values.rows(); ++i) {
    const std::string name = fmt::format("{}-{}", stem, i);
    sources.push_back({name, [table, any_row, name, i] {
                         Input input = *any_row;
                         input.name = name;
                         input.values = table->values.row(i);
                         return input;
                       }});
  }
  return sources;
}

Sources sources_in_file(const fs::path& path, const std::string& name, Model& model, const InputOptions& options,
                        std::vector<std::string>& columns) {
  const std::string stem = name.substr(0, name.size() - path.extension().string().size());
  const std::string start = read_part(path, 0, 6);
  if (is_table_file(path)) return sources_in_table(path, stem, model, options, columns);
  if (start == "\x93NUMPY" || extension_of(path) == ".npy") {
    const Shape shape = read_npy_header(path).shape;
    const auto read = [path](std::optional<Index> item) { return item ? read_npy_item(path, *item) : read_npy(path); };
    return concerning(path.string(), [&] { return sources_of(shape, read, name, stem, model, options); });
  }
  if (extension_of(path) == ".npz") {
    Array array = read_array(path);
    return concerning(path.string(), [&] { return sources_in_memory(std::move(array), name, stem, model, options); });
  }
  return {{name, [path, name, &model, options] {
             const Image image = read_image(path);
             return concerning(path.string(), [&] { return input_from_image(image, name, model, options); });
           }}};
}

}  // namespace

std::vector<InputSource> find_inputs(const std::vector<fs::path>& paths, Model& model, const InputOptions& options) {
  require_known_encoding(options.encoding);
  std::vector<InputSource> sources;
  std::vector<std::string> columns;
  for (const InputFile& file : files_in(paths, options.encoding)) {
    try {
      for (InputSource& source : sources_in_file(file.path, file.name, model, options, columns)) {
        const auto load = [read = std::move(source.load), file] {
          Input input = read();
          input.file = file.path;
          return input;
        };
        sources.push_back({source.name, load, source.name == file.name ? file.path : fs::path()});
      }
    } catch (const InvalidInput& error) {
      // A bad file is one failed input, and does not hold up the others.
      sources.push_back({file.name, [error]() -> Input { throw InvalidInput(error); }, file.path});
    }
  }
  return sources;
}

Input read_input(const fs::path& path, Model& model, const InputOptions& options) {
  const auto sources = find_inputs({path}, model, options);
  require(sources.size() == 1, "{} holds {} inputs, and one is needed. Save it on its own, or use `report`.",
          path.string(), sources.size());
  return sources[0].load();
}

std::vector<InputSource> inputs_in(Array array, const std::string& name, Model& model, const InputOptions& options) {
  require(count_of(array.shape) == array.values.size(), "an array of shape {} cannot hold {} values.",
          shape_text(array.shape), array.values.size());
  return concerning(name, [&] { return sources_in_memory(std::move(array), name, name, model, options); });
}

}  // namespace incompat
