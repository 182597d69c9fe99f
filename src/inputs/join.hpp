/// The one join. Targets, regions, maps, score values and columns all meet their inputs here.
///
/// A thing that has a name goes to the input of that name, or the run is refused. Position is only for things without
/// names, in an order that cannot be in doubt.
#pragma once

#include <map>
#include <set>

#include "incompat/inputs/input.hpp"

namespace incompat::detail {

/// The names of things that belong to inputs. Each is an input's path or the end of it, with or without its extension.
/// Names may be left over, since a table often covers a whole data set.
class NamedThings {
 public:
  struct Fit {
    std::vector<std::vector<Index>> things;  ///< for each input, those whose names fit it most closely
    Index matched = 0;                       ///< how many inputs have any
    Index closeness = 0;                     ///< summed over the inputs; it compares two ways to name the things
    std::string doubt;                       ///< says which name fits two inputs, if one does
  };

  explicit NamedThings(std::vector<std::string> names);

  [[nodiscard]] Fit fit(const std::vector<InputSource>& inputs) const;

  /// Each input's thing, if it has one. Refuses a name that fits two inputs, and an input that two names fit.
  [[nodiscard]] std::vector<std::optional<Index>> at_most_one_for(const std::vector<InputSource>& inputs) const;

  /// Each input's thing. `thing` says in an error what an input lacks.
  [[nodiscard]] std::vector<Index> one_for(const std::vector<InputSource>& inputs, std::string_view thing) const;

  /// Each input's region. An input may have none, unless a name is left over that may have been meant for it.
  [[nodiscard]] std::vector<std::optional<Index>> regions_for(const std::vector<InputSource>& inputs) const;

 private:
  std::vector<std::string> names_;
  std::multimap<std::string, Index> by_stem_;
  std::set<std::pair<std::size_t, std::string>> folders_;  ///< each with its distance from the file
};

/// Whether a name ends in the extension of an image or an array.
[[nodiscard]] bool is_file_name(const std::string& name);

/// For each wanted name, its position among the given ones; empty unless all are there. Where the names do not fit
/// as they are, case does not count and a space equals an underscore, as some libraries store them. A name that occurs
/// twice is refused, unless both lists have the same order.
[[nodiscard]] std::optional<std::vector<Index>> positions_by_name(const std::vector<std::string>& wanted,
                                                                  const std::vector<std::string>& given);

/// Whether the names count from 0, alone or after one word, as libraries name what has no name: 0, x0 or Feature 0.
[[nodiscard]] bool are_numbered(const std::vector<std::string>& names);

/// For each label in the inputs' index, the position of its row among things that have the index `given`. An index that
/// only counts from 0 names nothing, so it goes by position wherever its labels could not also be meant.
[[nodiscard]] std::vector<Index> rows_by_index(const std::vector<std::string>& of_inputs,
                                               const std::vector<std::string>& given);

/// Says which two inputs a person would sort the other way round than a program did, as with 10.png before 2.png. It is
/// empty if there are none. It matters only where the user has not listed the inputs.
[[nodiscard]] std::string doubt_about_order(const std::vector<InputSource>& inputs);

/// Refuses to pair a list without names with inputs about whose order there is this doubt.
[[noreturn]] void refuse_order(const std::string& list, const std::string& doubt);

/// Says how a list without names is paired with inputs from separate files.
[[nodiscard]] std::optional<Notice> pairing_notice(const std::string& list, const std::vector<InputSource>& inputs);

}  // namespace incompat::detail
