// Finding the inputs in files and folders.
#include "incompat/inputs/input.hpp"

#include <algorithm>
#include <map>

#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/records.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat {

namespace fs = std::filesystem;

namespace detail {
namespace {

using Sources = std::vector<InputSource>;

Sources sources_of(const Shape& shape, const std::function<Array(std::optional<Index>)>& read, const std::string& name,
                   const std::string& stem, Model& model, const InputOptions& options) {
  const auto arrangement = std::make_shared<Arrangement>(arrange(shape, model, options));
  const auto source = [&](const std::string& label, std::optional<Index> item) {
    return InputSource{label, [arrangement, read, label, item, steps = model.info().preprocessing] {
                         Input input = arrangement->input_of(read(item), label);
                         input.preprocessing = steps;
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

Sources sources_in_table(const fs::path& path, const std::string& stem, Model& model, const InputOptions& options) {
  const auto table = std::make_shared<Table>(read_table(path, {options.label_columns, options.decimal}));
  const Index width = table->values.cols();
  require(accepts(model, {width}),
          "{} has {} columns of numbers, which the model does not take{}. Leave a label out with [[label_column]].",
          path.string(), width,
          model.info().input_shape.empty() ? "" : fmt::format(" (it takes {})", shape_text(model.info().input_shape)));
  const auto means = std::make_shared<Vector>(table->values.colwise().mean());
  Sources sources;
  for (Index i = 0; i < table->values.rows(); ++i) {
    const std::string name = fmt::format("{}-{}", stem, i);
    sources.push_back({name, [table, means, name, i] {
                         return Input{.name = name,
                                      .shape = {table->values.cols()},
                                      .values = table->values.row(i),
                                      .layout = Layout::kPlain,
                                      .entry_names = table->names,
                                      .column_means = *means,
                                      .notices = table->notices};
                       }});
  }
  return sources;
}

Sources sources_in_file(const fs::path& path, const std::string& name, Model& model, const InputOptions& options) {
  const std::string stem = name.substr(0, name.size() - path.extension().string().size());
  const std::string start = read_part(path, 0, 6);
  if (is_table_file(path)) return sources_in_table(path, stem, model, options);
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

struct File {
  fs::path path;
  std::string name;
};

void add_folder(const fs::path& folder, std::vector<File>& files) {
  std::vector<fs::path> found;
  for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path& path = entry->path();
    // Hidden files, what macOS adds to archives, and our own results are no inputs.
    if (path.filename().string().starts_with('.') || path.filename() == "__MACOSX" || fs::exists(path / "run.json")) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() &&
               (is_image_file(path) || extension_of(path) == ".npy" || extension_of(path) == ".npz")) {
      found.push_back(path);
    }
  }
  require(!found.empty(), "{} holds no PNG, JPEG, .npy or .npz file. Check the path.", folder.string());
  std::ranges::sort(found);
  for (const fs::path& path : found) files.push_back({path, path.lexically_relative(folder).string()});
}

void add_list(const fs::path& list, std::vector<File>& files) {
  const std::string bytes = read_file(list, limits::kTextBytes);
  const auto lines = concerning(list.string(), [&] { return parse_lines(bytes); });
  require(!lines.empty(), "{} lists no input. Write one path on each line.", list.string());
  for (const Record& line : lines) {
    const fs::path written = line.cells[0];
    const fs::path beside = list.parent_path() / written;
    std::error_code ignored;
    const bool from_here = !fs::exists(beside, ignored) && fs::exists(written, ignored);
    files.push_back({from_here ? written : beside, written.filename().string()});
  }
}

/// Files that would share a name, or a stem, go by their paths. One that is given twice counts once.
std::vector<File> files_in(const std::vector<fs::path>& paths) {
  std::vector<File> files;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      add_folder(path, files);
    } else if (extension_of(path) == ".txt") {
      add_list(path, files);
    } else {
      files.push_back({path, path.filename().string()});
    }
  }
  std::map<fs::path, int> seen;
  std::erase_if(files, [&](const File& file) { return seen[fs::absolute(file.path).lexically_normal()]++ > 0; });
  std::map<std::string, int> uses;
  for (const File& file : files) ++uses[file.name];
  for (File& file : files) file.name = as_utf8(uses[file.name] > 1 ? file.path.lexically_normal().string() : file.name);
  return files;
}

}  // namespace

}  // namespace detail

std::vector<InputSource> find_inputs(const std::vector<fs::path>& paths, Model& model, const InputOptions& options) {
  std::vector<InputSource> sources;
  for (const auto& [path, name] : detail::files_in(paths)) {
    try {
      for (InputSource& source : detail::sources_in_file(path, name, model, options)) {
        sources.push_back({std::move(source.name), [load = std::move(source.load), file = path] {
                             Input input = load();
                             input.file = file;
                             return input;
                           }});
      }
    } catch (const InvalidInput& error) {
      // A bad file is one failed input, and does not hold up the others.
      sources.push_back({name, [error]() -> Input { throw InvalidInput(error); }});
    }
  }
  return sources;
}

Input read_input(const fs::path& path, Model& model, const InputOptions& options) {
  const auto sources = find_inputs({path}, model, options);
  detail::require(sources.size() == 1, "{} holds {} inputs, and one is needed. Save it on its own, or use `report`.",
                  path.string(), sources.size());
  return sources[0].load();
}

std::vector<InputSource> inputs_in(Array array, const std::string& name, Model& model, const InputOptions& options) {
  detail::require(detail::count_of(array.shape) == array.values.size(), "an array of shape {} cannot hold {} values.",
                  detail::shape_text(array.shape), array.values.size());
  return detail::concerning(name,
                            [&] { return detail::sources_in_memory(std::move(array), name, name, model, options); });
}

}  // namespace incompat
