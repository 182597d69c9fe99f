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

Table table_of_array(const std::string& path, const std::vector<std::string>& leave_out) {
  const Array array = read_array(path);
  require(array.shape.size() == 2, "{} has shape {}. It must have one draw in each row.", path,
          shape_text(array.shape));
  std::vector<Index> kept = indices_below(array.shape[1]);
  for (const std::string& number : leave_out) {
    require(std::erase(kept, parse_integer(number).value_or(0) - 1) > 0,
            "there is no column '{}' to leave out. Give its number from 1 to {}.", number, array.shape[1]);
  }
  Table table;
  table.values = array.matrix()(Eigen::placeholders::all, kept);
  for (const Index column : kept) table.numbers.push_back(column + 1);
  return table;
}

Table table_in(const Arguments& arguments) {
  require(arguments.paths.size() == 1, "hsic takes one table.");
  const std::string& path = arguments.paths[0];
  Table table = extension_of(path) == ".npy" || extension_of(path) == ".npz"
                    ? table_of_array(path, arguments.label_columns)
                    : read_table(path, {arguments.label_columns, arguments.decimal,
                                        yes_or_no(arguments.header, "--header"), arguments.encoding});
  for (Index i = std::ssize(table.names); i < table.values.cols(); ++i)
    table.names.push_back(std::to_string(table.numbers[i]));
  require(table.values.cols() >= 2 && table.values.allFinite(), "{} needs columns of inputs and outputs, all finite.",
          path);
  return table;
}

/// A selection of a table's columns. Each keeps the number of its place in the file.
struct Columns {
  std::vector<std::string> names;
  std::vector<Index> numbers;

  [[nodiscard]] Index position_of(const std::string& wanted) const {
    auto named = std::ranges::find(names, wanted);
    if (named == names.end()) named = std::ranges::find(names, lower(trim(wanted)), lower);
    if (named != names.end()) return named - names.begin();
    const auto numbered = std::ranges::find(numbers, parse_integer(wanted).value_or(0));
    require(numbered != numbers.end(), "there is no column '{}' to use here. Use one of: {}.", wanted,
            printable(fmt::format("{}", fmt::join(names, ", "))));
    return numbered - numbers.begin();
  }

  [[nodiscard]] std::vector<Index> positions_of(const std::vector<std::string>& wanted) const {
    std::vector<Index> positions;
    for (const std::string& one : wanted) positions.push_back(position_of(one));
    return positions;
  }
};

Json kernel_json(const ColumnKernel& column) {
  return {{"kernel", to_string(column.kernel)},
          {"width", column.kernel == InputKernel::kRbf ? Json(column.width) : Json()}};
}

/// Prints the analysis's warning, if it has one, and returns it for the JSON.
Json warning_of(const Hsic& hsic, const Arguments& arguments) {
  if (arguments.kernel != "auto" && !hsic.choice().empty()) fmt::print(stderr, "incompat: {}\n", hsic.choice());
  std::vector<std::string> warnings{hsic.misfit()};
  if (arguments.interactions || !arguments.subsets.empty()) warnings.push_back(hsic.warning());
  std::erase(warnings, "");
  for (const std::string& warning : warnings) fmt::print(stderr, "incompat: warning: {}\n", warning);
  return warnings.empty() ? Json() : Json(fmt::format("{}", fmt::join(warnings, " ")));
}

void print_text(const Json& result) {
  const auto name = [&](std::size_t i) { return printable(result["inputs"][i].get<std::string>()); };
  fmt::print("{} draws, output width {:.4g}\nOutput: {}\n\nEffects\n", result["draws"].get<Index>(),
             result["output_width"].get<double>(),
             printable(fmt::format("{}", fmt::join(result["outputs"].get<std::vector<std::string>>(), ", "))));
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
                                         : Columns{table.names, table.numbers}.positions_of(arguments.output_columns);
  std::vector<Index> columns;
  Columns of_inputs;
  for (Index i = 0; i < table.values.cols(); ++i) {
    if (std::ranges::find(outputs, i) != outputs.end()) continue;
    columns.push_back(i);
    of_inputs.names.push_back(table.names[i]);
    of_inputs.numbers.push_back(table.numbers[i]);
  }
  Matrix inputs = table.values(Eigen::placeholders::all, columns);
  for (Index i = 0; arguments.ranks && i < inputs.cols(); ++i) {
    inputs.col(i) = (ranks_of(inputs.col(i)).array() + 0.5) / static_cast<double>(inputs.rows());
  }
  const Hsic hsic(std::move(inputs), table.values(Eigen::placeholders::all, outputs),
                  {.kernel = input_kernel_named(arguments.kernel.empty() ? "auto" : arguments.kernel),
                   .input_width = arguments.input_width.value_or(1),
                   .centred = arguments.centre,
                   .output_width = arguments.output_width,
                   .fits_widths = !arguments.input_width});
  const bool is_all_dirac =
      std::ranges::count(hsic.kernels(), InputKernel::kDirac, &ColumnKernel::kernel) == std::ssize(columns);

  Json result{{"format", 1},
              {"draws", table.values.rows()},
              {"kernel", arguments.kernel.empty() ? (is_all_dirac ? "dirac" : "auto") : arguments.kernel},
              {"kernels", list_of(hsic.kernels(), kernel_json)},
              {"output_width", hsic.output_width()},
              {"inputs", of_inputs.names},
              {"outputs", list_of(outputs, [&](Index i) { return table.names[i]; })},
              {"effects", json_of(hsic.effects())},
              {"interactions", nullptr},
              {"subsets", Json::array()},
              {"warning", nullptr}};
  const Matrix interactions = arguments.interactions ? hsic.interactions() : Matrix();
  for (Index i = 0; i < interactions.rows(); ++i)
    result["interactions"].push_back(json_of(Vector(interactions.col(i))));
  for (const std::string& list : arguments.subsets) {
    const std::vector<Index> subset = of_inputs.positions_of(items_in({list}));
    result["subsets"].push_back(
        {{"inputs", items_in({list})}, {"total", hsic.total(subset)}, {"term", hsic.term(subset)}});
  }
  for (const Phrase& guess : table.guesses) fmt::print(stderr, "incompat: {}\n", guess.text());
  result["warning"] = warning_of(hsic, arguments);
  if (arguments.json) {
    fmt::print("{}\n", text_of(result));
  } else {
    print_text(result);
  }
  return 0;
}

}  // namespace incompat::tool
