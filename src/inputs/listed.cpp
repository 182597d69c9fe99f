#include "inputs/listed.hpp"

#include <set>

#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

MapStack::MapStack(const GivenAttribution& given, Index inputs) : given_(&given), inputs_(inputs) {
  // In Fortran order an item's values are spread over the whole file.
  const bool by_item =
      inputs > 1 && !given.map && extension_of(given.file) == ".npy" && !read_npy_header(given.file).fortran_order;
  if (!given.map && !by_item) read_ = read_array(given.file);
  const std::optional<Array>& all = whole();
  const Shape shape = all ? all->shape : read_npy_header(given.file).shape;
  require(inputs == 1 || (shape.size() > 1 && shape[0] == inputs),
          "the attribution '{}' has shape {}, and there are {} inputs. Stack one map for each on the first axis.",
          given.name, shape_text(shape), inputs);
}

Array MapStack::at(Index position) const {
  const std::optional<Array>& all = whole();
  if (!all) return read_npy_item(given_->file, position);
  return inputs_ == 1 ? *all : item_of(*all, position);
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
  for (const GivenAttribution& given : attributions) maps_.emplace_back(given, count());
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

Example ListedExamples::at(Index position) const {
  return {(*sources_)[position].load(), target_at(position), maps_at(position)};
}

}  // namespace incompat::detail
