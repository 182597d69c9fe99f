#include "inputs/join.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "inputs/files.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

namespace fs = std::filesystem;

using NameParts = std::vector<std::string>;
using FoldersByLevel = std::set<std::pair<std::size_t, std::string>>;

/// Splits a path at either kind of slash, and returns the file's name first.
NameParts reversed_parts(std::string path) {
  std::ranges::replace(path, '\\', '/');
  NameParts parts = split(path, '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  if (parts.empty()) parts.emplace_back();
  std::ranges::reverse(parts);
  return parts;
}

/// A point in a name such as scan.1 starts no extension.
std::string stem_of_name(const std::string& name) {
  return is_file_name(name) ? name.substr(0, name.rfind('.')) : name;
}

void add_folders(const NameParts& parts, FoldersByLevel& folders) {
  for (std::size_t level = 1; level < parts.size(); ++level) folders.emplace(level, parts[level]);
}

/// Where an input lies, in the forms that a name is compared with.
struct InputPlace {
  explicit InputPlace(const InputSource& input)
      : file(input.file.empty() ? fs::path() : fs::absolute(input.file).lexically_normal()),
        parts(reversed_parts(file.empty() ? input.name : as_utf8(file.string()))),
        stem(file.empty() ? stem_of_name(parts[0]) : as_utf8(file.stem().string())),
        depth(reversed_parts(input.name).size()) {}

  /// Whether there is another file at this path, where the folder at `level` is replaced by the name's.
  [[nodiscard]] bool has_namesake(const std::string& folder, std::size_t level) const {
    if (file.empty()) return false;
    fs::path above = file;
    for (std::size_t i = 0; i <= level; ++i) above = above.parent_path();
    const fs::path other = above / folder / file.lexically_relative(above / parts[level]);
    std::error_code ignored;
    return fs::exists(other, ignored) && !fs::equivalent(other, file, ignored);
  }

  fs::path file;
  NameParts parts;
  std::string stem;
  std::size_t depth;  ///< how many of the parts the input's name has
};

/// How closely a name of the input's stem fits it; 0 if it is another file's. Folders may differ, since data gets
/// moved, but not where one side knows the other's folder too.
Index closeness_of(const NameParts& name, const InputPlace& input, const FoldersByLevel& of_names,
                   const FoldersByLevel& of_inputs) {
  const auto [ours, theirs] = std::mismatch(input.parts.begin() + 1, input.parts.end(), name.begin() + 1, name.end());
  const auto level = static_cast<std::size_t>(ours - input.parts.begin());
  if (ours != input.parts.end() && theirs != name.end() &&
      (of_names.contains({level, *ours}) || of_inputs.contains({level, *theirs}) ||
       input.has_namesake(*theirs, level))) {
    return 0;
  }
  const bool is_whole = theirs == name.end() && name.size() == input.depth;
  const Index of_stem = name[0] == input.stem ? 2 : 1;
  return 8 * static_cast<Index>(level - 1) + (is_whole ? 4 : 0) + (name[0] == input.parts[0] ? 3 : of_stem);
}

/// The positions that have been offered with the greatest closeness so far.
struct ClosestOffers {
  void offer(Index position, Index its_closeness) {
    if (its_closeness > closeness) positions.clear();
    if (its_closeness >= closeness) positions.push_back(position);
    closeness = std::max(closeness, its_closeness);
  }

  Index closeness = 0;
  std::vector<Index> positions;
};

std::string loosely(const std::string& name) {
  std::string key = lower(trim(name));
  std::ranges::replace(key, ' ', '_');
  return key;
}

template <class Key>
std::optional<std::vector<Index>> positions_by(const Key& key, const std::vector<std::string>& wanted,
                                               const std::vector<std::string>& given) {
  std::map<std::string, std::vector<Index>> places;
  for (Index i = 0; i < std::ssize(given); ++i) places[key(given[i])].push_back(i);
  std::map<std::string, std::size_t> uses;
  std::vector<Index> positions;
  for (const std::string& name : wanted) {
    const auto found = places.find(key(name));
    if (found == places.end() || uses[found->first] == found->second.size()) return std::nullopt;
    positions.push_back(found->second[uses[found->first]++]);
  }
  const bool keeps_order = std::ranges::is_sorted(positions);
  for (const auto& [name, count] : uses) {
    require(places[name].size() == 1 || (keeps_order && places[name].size() == count),
            "the name '{}' occurs twice. Give each a name of its own.", printable(name));
  }
  return positions;
}

bool counts_from_zero(const std::vector<std::string>& names) { return are_numbered(names) && names[0] == "0"; }

/// Pads each number in a name with zeros and drops the case, so that names sort as people sort them.
std::string as_people_sort(const std::string& name) {
  constexpr std::size_t kWidth = 20;
  std::string padded;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) padded.append(kWidth - std::min(kWidth, digits), '0');
    padded += name.substr(at, std::max<std::size_t>(1, digits));
    at += std::max<std::size_t>(1, digits);
  }
  return lower(padded);
}

/// In most locales a shell ignores punctuation when it sorts.
std::string as_shells_sort(std::string name) {
  std::erase_if(name, [](unsigned char letter) { return std::ispunct(letter) != 0; });
  return name;
}

}  // namespace

NamedThings::NamedThings(std::vector<std::string> names) : names_(std::move(names)) {
  for (Index i = 0; i < std::ssize(names_); ++i) {
    const NameParts parts = reversed_parts(names_[i]);
    by_stem_.emplace(stem_of_name(parts[0]), i);
    add_folders(parts, folders_);
  }
}

NamedThings::Fit NamedThings::fit(const std::vector<InputSource>& inputs) const {
  const std::vector<InputPlace> places(inputs.begin(), inputs.end());
  FoldersByLevel of_inputs;
  for (const InputPlace& place : places) add_folders(place.parts, of_inputs);

  // Each thing chooses its closest inputs, and then each input its closest among the things that chose it.
  std::map<Index, ClosestOffers> of_things;
  for (Index i = 0; i < std::ssize(places); ++i) {
    for (const std::string& key : std::set{places[i].stem, places[i].parts[0]}) {
      for (auto [entry, end] = by_stem_.equal_range(key); entry != end; ++entry) {
        const Index closeness = closeness_of(reversed_parts(names_[entry->second]), places[i], folders_, of_inputs);
        if (closeness > 0) of_things[entry->second].offer(i, closeness);
      }
    }
  }
  std::vector<ClosestOffers> chosen(inputs.size());
  for (const auto& [thing, closest] : of_things) {
    for (const Index input : closest.positions) chosen[input].offer(thing, closest.closeness);
  }

  Fit found;
  for (const ClosestOffers& closest : chosen) {
    found.things.push_back(closest.positions);
    found.matched += closest.positions.empty() ? 0 : 1;
    found.closeness += closest.closeness;
    for (const Index thing : closest.positions) {
      const std::vector<Index>& rivals = of_things[thing].positions;
      if (rivals.size() == 1 || !found.doubt.empty()) continue;
      found.doubt = fmt::format("the name '{}' fits both {} and {}", printable(names_[thing]), inputs[rivals[0]].name,
                                inputs[rivals[1]].name);
    }
  }
  return found;
}

std::vector<std::optional<Index>> NamedThings::at_most_one_for(const std::vector<InputSource>& inputs) const {
  const Fit found = fit(inputs);
  require(found.doubt.empty(), "{}. Name each input by its whole path.", found.doubt);
  std::vector<std::optional<Index>> things(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::vector<Index>& own = found.things[i];
    if (own.empty()) continue;
    require(own.size() == 1, "'{}' and '{}' both fit {}. Remove one, or write the whole paths.",
            printable(names_[own.front()]), printable(names_[own.back()]), inputs[i].name);
    things[i] = own[0];
  }
  return things;
}

std::vector<Index> NamedThings::one_for(const std::vector<InputSource>& inputs, std::string_view thing) const {
  std::vector<Index> things;
  for (const std::optional<Index>& own : at_most_one_for(inputs)) {
    if (!own) refuse("it has no {} for {}. Add one under that name.", thing, inputs[things.size()].name);
    things.push_back(*own);
  }
  return things;
}

std::vector<std::optional<Index>> NamedThings::regions_for(const std::vector<InputSource>& inputs) const {
  std::vector<std::optional<Index>> things = at_most_one_for(inputs);
  const auto bare = std::ranges::find_if_not(things, &std::optional<Index>::has_value);
  if (bare == things.end()) return things;
  const std::string& input = inputs[bare - things.begin()].name;
  require(std::ranges::any_of(things, &std::optional<Index>::has_value),
          "it has no region for any input. Name each as its input, such as '{}'.", input);
  const std::set taken(things.begin(), things.end());
  for (Index i = 0; i < std::ssize(names_); ++i) {
    require(taken.contains(i),
            "it has no region for {}, while '{}' fits no input. Correct the name, or give that input an empty region.",
            input, printable(names_[i]));
  }
  return things;
}

bool is_file_name(const std::string& name) { return name.find('.') != std::string::npos && is_input_file(name); }

std::optional<std::vector<Index>> positions_by_name(const std::vector<std::string>& wanted,
                                                    const std::vector<std::string>& given) {
  const auto exact = positions_by(std::identity{}, wanted, given);
  return exact ? exact : positions_by(loosely, wanted, given);
}

bool are_numbered(const std::vector<std::string>& names) {
  if (names.empty() || !names[0].ends_with('0')) return false;
  const std::string word = names[0].substr(0, names[0].size() - 1);
  const auto usual = {"", "x", "f", "feature_", "column_", "label_", "class_"};
  if (std::ranges::find(usual, word.ends_with(' ') ? loosely(word) + "_" : lower(word)) == usual.end()) return false;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] != word + std::to_string(i)) return false;
  }
  return true;
}

std::vector<Index> rows_by_index(const std::vector<std::string>& of_inputs, const std::vector<std::string>& given) {
  std::vector<Index> in_order(of_inputs.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (given == of_inputs) return in_order;

  std::multimap<std::string_view, Index> rows;
  for (Index i = 0; i < std::ssize(given); ++i) rows.emplace(given[i], i);
  const auto has_row = [&](const std::string& label) { return rows.contains(label); };
  const auto absent = std::ranges::find_if_not(of_inputs, has_row);
  if (given.size() == of_inputs.size() && counts_from_zero(given)) {
    require(absent != of_inputs.end(),
            "its index counts from 0 and the inputs' has those numbers in another order, so its rows could go by "
            "either. Give an array in the inputs' order, or the inputs' own index.");
    return in_order;
  }
  if (given.size() == of_inputs.size() && counts_from_zero(of_inputs) && std::ranges::none_of(of_inputs, has_row)) {
    return in_order;
  }
  if (absent != of_inputs.end()) {
    refuse("it has no row for the index '{}'. Give it the inputs' index, or give an array in their order.",
           printable(*absent));
  }
  std::set<std::string_view> seen;
  std::vector<Index> positions;
  for (const std::string& label : of_inputs) {
    require(rows.count(label) == 1 && seen.insert(label).second,
            "the index '{}' occurs twice. Give each row its own, or give an array in the inputs' order.",
            printable(label));
    positions.push_back(rows.find(label)->second);
  }
  return positions;
}

std::string doubt_about_order(const std::vector<InputSource>& inputs) {
  const auto surprise = std::ranges::adjacent_find(inputs, [](const InputSource& one, const InputSource& next) {
    return as_people_sort(one.name) > as_people_sort(next.name) &&
           (one.name < next.name || as_shells_sort(one.name) < as_shells_sort(next.name));
  });
  return surprise == inputs.end() ? "" : fmt::format("{} comes before {}", surprise->name, std::next(surprise)->name);
}

void refuse_order(const std::string& list, const std::string& doubt) {
  refuse(
      "{} names no inputs, and their order is in doubt: {}. Give it by the inputs' names, or list the inputs in a "
      ".txt file in its order.",
      list, doubt);
}

std::optional<Notice> pairing_notice(const std::string& list, const std::vector<InputSource>& inputs) {
  const auto is_no_file = [](const InputSource& input) { return input.file.empty(); };
  if (inputs.size() < 2 || std::ranges::any_of(inputs, is_no_file)) return std::nullopt;
  return Notice{.text = fmt::format("{} is paired with the inputs in their order, from {} to {}.", list,
                                    inputs.front().name, inputs.back().name)};
}

}  // namespace incompat::detail
