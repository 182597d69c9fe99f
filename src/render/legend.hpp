/// How methods and scores are told apart in print: their names and their colours.
#pragma once

#include "incompat/study/summary.hpp"

namespace incompat::detail {

/// What to print for a method, a score or a metric, by its key.
using PrintedNames = std::map<std::string, std::string>;

[[nodiscard]] std::string printed_name(const PrintedNames& names, const std::string& key);

/// Refuses a name for something that the report lacks, an empty one, and one that two methods or two scores would
/// share.
void require_names(const PrintedNames& names, const Summary& summary);

/// So many different colours, as in "#0072b2". A longer list starts with a shorter one.
[[nodiscard]] std::vector<std::string> series_colours(std::size_t count);

}  // namespace incompat::detail
