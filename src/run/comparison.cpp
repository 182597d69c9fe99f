#include "incompat/run/comparison.hpp"

#include "archive/comparison.hpp"
#include "page/comparison_page.hpp"
#include "render/change_findings.hpp"
#include "support/text.hpp"

namespace incompat {

void Comparison::save(const std::filesystem::path& folder) const { detail::write_comparison(folder, json, page); }

Comparison compare_runs(const Report& first, const Report& second, const std::array<std::string, 2>& names) {
  detail::RunComparison found = detail::compare_states(first.state(), second.state());
  for (std::size_t run = 0; run < 2; ++run) {
    if (!names.at(run).empty()) found.names.at(run) = detail::as_utf8(names.at(run));
  }
  return {detail::comparison_text(found), detail::comparison_json(found), detail::comparison_page(found)};
}

}  // namespace incompat
