#include "inputs/listed.hpp"

#include "inputs/files.hpp"
#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

namespace fs = std::filesystem;

MapStack::MapStack(const GivenAttribution& given, const std::vector<InputSource>& inputs)
    : given_(&given), inputs_(&inputs) {
  if (given.of_input) return;
  std::error_code ignored;
  is_folder_ = !given.map && fs::is_directory(given.file, ignored);
  if (!given.map && extension_of(given.file) == ".npz") open_archive();
  if (is_by_name()) return;

  // In Fortran order an item's values are spread over the whole file.
  const bool by_item = inputs.size() > 1 && !given.map && extension_of(given.file) == ".npy" &&
                       !read_npy_header(given.file).fortran_order;
  if (!given.map && !by_item) read_ = read_array(given.file, given.encoding);
  const std::optional<Array>& all = whole();
  const Shape shape = all ? all->shape : read_npy_header(given.file).shape;
  require(inputs.size() == 1 || (shape.size() > 1 && shape[0] == std::ssize(inputs)),
          "the attribution '{}' has shape {}, and there are {} inputs. Stack one map for each on the first axis.",
          given.name, shape_text(shape), inputs.size());
}

void MapStack::open_archive() {
  bytes_ = std::make_shared<const std::string>(read_file(given_->file));
  archive_ = concerning(given_->file.string(), [&] { return std::make_shared<const ZipReader>(*bytes_); });
  const std::vector<std::string> names = archive_->array_names();
  members_.insert(names.begin(), names.end());
  if (members_.size() > 1) return;
  archive_.reset();  // its one array is a stack
  bytes_.reset();
}

Array MapStack::named_for(const std::string& input) const {
  const std::string stem = fs::path(input).replace_extension().string();
  for (const std::string& name : {input, stem}) {
    std::error_code ignored;
    const fs::path file = given_->file / (name + ".npy");
    if (is_folder_ && fs::exists(file, ignored)) return read_npy(file);
    if (members_.contains(name)) return concerning(given_->file.string(), [&] { return archive_->array(name); });
  }
  refuse("{} has no map for {}. Save one there as '{}{}'.", given_->file.string(), input, stem,
         is_folder_ ? ".npy" : "");
}

Array MapStack::at(Index position) const {
  if (given_->of_input) return given_->of_input(position);
  if (is_by_name()) return named_for((*inputs_)[position].name);
  const std::optional<Array>& all = whole();
  if (!all) return read_npy_item(given_->file, position);
  if (inputs_->size() == 1) return *all;
  Array item = item_of(*all, position);
  item.names = all->names;
  return item;
}

std::optional<Notice> MapStack::notice() const {
  if (is_by_name()) return std::nullopt;
  return pairing_notice(fmt::format("The stack of '{}'", given_->name), *inputs_,
                        "To pair them by name, give a folder or an .npz file with a map under each input's name.");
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
