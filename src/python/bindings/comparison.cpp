// Two runs side by side. _comparison.py makes the typed results from the JSON.
#include "incompat/run/comparison.hpp"

#include "common.hpp"

namespace incompat::python {

void bind_comparison(nb::module_& module) {
  module.def("compare_runs", [](const Report& first, const Report& second, const std::array<std::string, 2>& names) {
    const nb::gil_scoped_release released;
    const Comparison found = compare_runs(first, second, names);
    return std::array{found.text, found.json, found.page};
  });
  module.def("save_comparison", [](const std::filesystem::path& folder, std::string json, std::string page) {
    Comparison{"", std::move(json), std::move(page)}.save(folder);
  });
}

}  // namespace incompat::python
