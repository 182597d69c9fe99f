#include "inputs/listed.hpp"

#include "inputs/files.hpp"
#include "inputs/join.hpp"
#include "inputs/name_column.hpp"
#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/table.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

namespace fs = std::filesystem;

MapStack::MapStack(const GivenAttribution& given, const std::vector<InputSource>& inputs)
    : given_(&given), inputs_(&inputs) {
  if (given.of_input) return;
  std::error_code ignored;
  if (!given.map && fs::is_directory(given.file, ignored)) {
    list_folder();
  } else if (!given.map && extension_of(given.file) == ".npz") {
    open_archive();
  } else if (!given.map && is_table_file(given.file)) {
    read_rows();
  }
  if (is_by_name()) return;

  // In Fortran order an item's values are spread over the whole file.
  const bool by_item = inputs.size() > 1 && !given.map && extension_of(given.file) == ".npy" &&
                       !read_npy_header(given.file).fortran_order;
  if (!given.map && !by_item && !read_) read_ = read_array(given.file, given.encoding);
  const std::optional<Array>& all = whole();
  const Shape shape = all ? all->shape : read_npy_header(given.file).shape;
  require(inputs.size() == 1 || (shape.size() > 1 && shape[0] == std::ssize(inputs)),
          "the attribution '{}' has shape {}, and there are {} inputs. Stack one map for each on the first axis.",
          given.name, shape_text(shape), inputs.size());
}

void MapStack::list_folder() {
  std::vector<std::string> names;
  for (const InputFile& file : files_in_folder(given_->file)) {
    if (extension_of(file.path) != ".npy") continue;
    files_.push_back(file.path);
    names.push_back(as_utf8(fs::path(file.name).replace_extension().string()));
  }
  places_ = concerning(given_->file.string(), [&] { return NamedThings(names).one_for(*inputs_, "map"); });
}

void MapStack::open_archive() {
  bytes_ = std::make_shared<const std::string>(read_file(given_->file));
  archive_ = concerning(given_->file.string(), [&] { return std::make_shared<const ZipReader>(*bytes_); });
  members_ = archive_->array_names();
  const NamedThings named(members_);
  if (members_.size() > 1 || std::ranges::any_of(members_, is_file_name) || named.fit(*inputs_).matched > 0) {
    places_ = concerning(given_->file.string(), [&] { return named.one_for(*inputs_, "map"); });
    return;
  }
  archive_.reset();  // its one array is a stack
  bytes_.reset();
}

/// A table's first column may name each row's input, or else the feature of each value in a list.
void MapStack::read_rows() {
  const std::string bytes = read_file(given_->file, limits::kTextBytes);
  concerning(given_->file.string(), [&] {
    const std::vector<TextRow> rows = without_title(parse_records(bytes, given_->encoding).rows);
    if (rows.size() < 2 || rows[0].cells.size() < 2 || number_in_cell(rows[0].cells[0])) return;
    const TextColumn first = text_columns(rows[0].cells, std::span(rows).subspan(1))[0];
    if (!first.is_index() && !first.is_text()) return;
    TableOptions reading{.leave_out = {}, .decimal = {}, .encoding = given_->encoding};
    if (!first.heading.empty() && first.heading != "Unnamed: 0") reading.leave_out = {first.heading};
    const Table table = parse_table(bytes, reading);
    const bool is_list = inputs_->size() == 1 && table.values.cols() == 1 && table.values.rows() > 1;
    require(table.values.rows() == std::ssize(first.cells),
            "it has {} rows of numbers beside {} names. Give a header, and then only the maps.", table.values.rows(),
            first.cells.size());
    read_ = Array::of_matrix(is_list ? Rows(table.values.transpose()) : table.values);
    read_->names = is_list ? first.cells : table.names;
    if (is_list) return;
    const std::vector<std::string> names = names_of_rows({first}, *inputs_);
    if (!names.empty()) places_ = NamedThings(names).one_for(*inputs_, "map");
  });
}

Array MapStack::at(Index position) const {
  if (given_->of_input) return given_->of_input(position);
  if (!files_.empty()) return read_npy(files_[places_[position]]);
  if (archive_) return concerning(given_->file.string(), [&] { return archive_->array(members_[places_[position]]); });
  const std::optional<Array>& all = whole();
  if (!all) return read_npy_item(given_->file, position);
  if (inputs_->size() == 1 && !is_by_name()) return *all;
  Array item = item_of(*all, is_by_name() ? places_[position] : position);
  item.names = all->names;
  return item;
}

std::optional<Notice> MapStack::notice() const {
  if (is_by_name()) return std::nullopt;
  return pairing_notice(fmt::format("The stack of '{}'", given_->name), *inputs_);
}

ListedExamples::ListedExamples(const std::vector<InputSource>& sources, const std::vector<Index>& targets,
                               const std::vector<GivenAttribution>& attributions)
    : sources_(&sources), targets_(&targets) {
  require(!sources.empty(), "there is no input. Give at least one.");
  std::set<std::string_view> names;
  for (const InputSource& source : sources) {
    require(names.insert(source.name).second, "two inputs are named '{}'. Rename one.", source.name);
  }
  require(targets.empty() || targets.size() == sources.size(), "there are {} targets for {} inputs. Give one for each.",
          targets.size(), sources.size());
  for (const GivenAttribution& given : attributions) maps_.emplace_back(given, sources);
}

std::optional<std::string> ListedExamples::next() {
  if (position_ + 1 >= count()) return std::nullopt;
  return name_at(++position_);
}

std::optional<Index> ListedExamples::target_at(Index position) const {
  return targets_->empty() ? std::nullopt : std::optional((*targets_)[position]);
}

std::vector<Array> ListedExamples::maps_at(Index position) const {
  std::vector<Array> maps;
  for (const MapStack& stack : maps_) maps.push_back(stack.at(position));
  return maps;
}

std::vector<Notice> ListedExamples::notices() const {
  std::vector<Notice> all;
  for (const MapStack& stack : maps_) {
    if (const std::optional<Notice> notice = stack.notice()) all.push_back(*notice);
  }
  return all;
}

Example ListedExamples::at(Index position) const {
  return {(*sources_)[position].load(), target_at(position), maps_at(position)};
}

}  // namespace incompat::detail
