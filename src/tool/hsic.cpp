#include "incompat/attribution/hsic.hpp"

#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "io/json.hpp"
#include "io/table.hpp"
#include "support/options.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

Table table_in(const Arguments& arguments) {
  require(arguments.paths.size() == 1, "hsic takes one table.");
  const std::string& path = arguments.paths[0];
  Table table;
  if (extension_of(path) == ".npy" || extension_of(path) == ".npz") {
    const Array array = read_array(path);
    require(array.shape.size() == 2, "{} has shape {}. It must have one draw in each row.", path,
            shape_text(array.shape));
    table.values = array.matrix();
  } else {
    table = read_table(path, {arguments.label_columns, arguments.decimal, yes_or_no(arguments.header, "--header")});
  }
  for (Index i = std::ssize(table.names); i < table.values.cols(); ++i) table.names.push_back(std::to_string(i + 1));
  require(table.values.cols() >= 2 && table.values.allFinite(), "{} needs columns of inputs and outputs, all finite.",
          path);
  return table;
}

std::vector<Index> positions_of(const std::vector<std::string>& wanted, const std::vector<std::string>& names) {
  std::vector<Index> positions;
  for (const std::string& name : wanted) {
    auto found = std::ranges::find(names, name);
    if (found == names.end()) found = std::ranges::find(names, lower(trim(name)), lower);
    positions.push_back(found != names.end() ? found - names.begin() : parse_integer(name).value_or(0) - 1);
    require(positions.back() >= 0 && positions.back() < std::ssize(names), "there is no column '{}'. Use one of: {}.",
            name, printable(fmt::format("{}", fmt::join(names, ", "))));
  }
  return positions;
}

void print_text(const Json& result) {
  const auto name = [&](std::size_t i) { return printable(result["inputs"][i].get<std::string>()); };
  fmt::print("{} draws, output width {:.4g}\n\nEffects\n", result["draws"].get<Index>(),
             result["output_width"].get<double>());
  for (std::size_t i = 0; i < result["inputs"].size(); ++i)
    fmt::print("  {:<30} {: .4e}\n", name(i), result["effects"][i].get<double>());
  if (!result["interactions"].is_null()) fmt::print("\nInteractions\n");
  for (std::size_t i = 0; i < result["interactions"].size(); ++i) {
    for (std::size_t j = i + 1; j < result["inputs"].size(); ++j) {
      fmt::print("  {:<30} {: .4e}\n", name(i) + ", " + name(j), result["interactions"][i][j].get<double>());
    }
  }
  for (const Json& subset : result["subsets"]) {
    fmt::print("\n{}: total {:.4e}, own term {:.4e}\n",
               printable(fmt::format("{}", fmt::join(subset["inputs"].get<std::vector<std::string>>(), ", "))),
               subset["total"].get<double>(), subset["term"].get<double>());
  }
}

}  // namespace

int run_hsic(const Arguments& arguments, Host& /*host*/) {
  const Table table = table_in(arguments);
  const std::vector<Index> outputs = arguments.output_columns.empty()
                                         ? std::vector{table.values.cols() - 1}
                                         : positions_of(arguments.output_columns, table.names);
  std::vector<Index> columns;
  std::vector<std::string> names;
  for (Index i = 0; i < table.values.cols(); ++i) {
    if (std::ranges::find(outputs, i) != outputs.end()) continue;
    columns.push_back(i);
    names.push_back(table.names[i]);
  }
  Matrix inputs = table.values(Eigen::placeholders::all, columns);
  for (Index i = 0; arguments.ranks && i < inputs.cols(); ++i) {
    inputs.col(i) = (ranks_of(inputs.col(i)).array() + 0.5) / static_cast<double>(inputs.rows());
  }
  const Hsic hsic(
      std::move(inputs), table.values(Eigen::placeholders::all, outputs),
      {input_kernel_named(arguments.kernel), arguments.input_width, arguments.centre, arguments.output_width});

  Json result{{"format", 1},
              {"draws", table.values.rows()},
              {"kernel", arguments.kernel},
              {"output_width", hsic.output_width()},
              {"inputs", names},
              {"effects", json_of(hsic.effects())},
              {"interactions", nullptr},
              {"subsets", Json::array()},
              {"warning", nullptr}};
  const Matrix interactions = arguments.interactions ? hsic.interactions() : Matrix();
  for (Index i = 0; i < interactions.rows(); ++i)
    result["interactions"].push_back(json_of(Vector(interactions.col(i))));
  for (const std::string& list : arguments.subsets) {
    const std::vector<Index> subset = positions_of(items_in({list}), names);
    result["subsets"].push_back(
        {{"inputs", items_in({list})}, {"total", hsic.total(subset)}, {"term", hsic.term(subset)}});
  }
  for (const Phrase& guess : table.guesses) fmt::print(stderr, "incompat: {}\n", guess.text());
  if ((arguments.interactions || !arguments.subsets.empty()) && !hsic.warning().empty()) {
    result["warning"] = hsic.warning();
    fmt::print(stderr, "incompat: warning: {}\n", hsic.warning());
  }
  if (arguments.json) {
    fmt::print("{}\n", text_of(result));
  } else {
    print_text(result);
  }
  return 0;
}

}  // namespace incompat::tool
