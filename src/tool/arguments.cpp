#include "tool/arguments.hpp"

#include <algorithm>

#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "io/records.hpp"
#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

std::vector<double> numbers_in(const std::string& text, std::string_view flag) {
  std::vector<double> numbers;
  for (const std::string& item : items_in({text})) {
    numbers.push_back(parse_number(item).value_or(NAN));
    require(std::isfinite(numbers.back()), "{} takes numbers with commas between them, and not '{}'.", flag, text);
  }
  return numbers;
}

Shape sides_in(const std::string& text, std::string_view flag) {
  Shape sides;
  for (const std::string& side : split(lower(text), 'x')) {
    sides.push_back(parse_integer(side).value_or(0));
    require(sides.back() > 0, "{} takes N or HxW, and not '{}'.", flag, text);
  }
  return sides;
}

/// [NAME=]FILE[:pool=HOW]
GivenAttribution attribution_in(std::string text) {
  GivenAttribution given;
  if (const std::size_t at = text.find(":pool="); at != std::string::npos) {
    const std::size_t end = std::min(text.find('=', at + 6), text.size());
    given.pool = text.substr(at + 6, end - at - 6);
    text.erase(at, end - at);
  }
  std::error_code ignored;
  const std::size_t equals = std::filesystem::exists(text, ignored) ? std::string::npos : text.find('=');
  given.file = equals == std::string::npos ? text : text.substr(equals + 1);
  given.name = as_utf8(equals == std::string::npos ? given.file.stem().string() : text.substr(0, equals));
  return given;
}

Search search_in(const std::string& text) {
  if (text == "exact") return {.exact = true};
  const std::optional<Index> passes = parse_integer(text);
  require(passes >= 0, "--search takes a number of passes, exact or 0, and not '{}'.", text);
  return {.passes = passes.value_or(0)};
}

Index target_of(double value, const std::string& place) {
  require(value >= 0 && value < 1e15 && value == std::floor(value), "{} is not a class. Write whole numbers from 0.",
          place);
  return static_cast<Index>(value);
}

}  // namespace

InputOptions input_options(const Arguments& arguments, const ModelInfo& model) {
  InputOptions options{
      .layout = layout_named(arguments.layout), .label_columns = arguments.label_columns, .decimal = arguments.decimal};
  require(arguments.stack.empty() || arguments.stack == "yes" || arguments.stack == "no", "--stack takes yes or no.");
  if (!arguments.stack.empty()) options.stack = arguments.stack == "yes";
  // A flag replaces one step of what the model stores, and keeps the others.
  const auto steps = [&]() -> Preprocessing& {
    if (!options.preprocessing) options.preprocessing = model.preprocessing.value_or(Preprocessing{});
    return *options.preprocessing;
  };
  if (!arguments.resize.empty()) steps().resize = sides_in(arguments.resize, "--resize");
  if (!arguments.crop.empty()) steps().crop = sides_in(arguments.crop, "--crop");
  if (!arguments.interpolation.empty()) steps().interpolation = arguments.interpolation;
  if (!arguments.mean.empty()) steps().mean = numbers_in(arguments.mean, "--mean");
  if (!arguments.std.empty()) steps().std = numbers_in(arguments.std, "--std");
  return options;
}

ReportOptions report_options(const Arguments& arguments) {
  ReportOptions options = arguments.report;
  options.folder = arguments.out;
  options.write_pages = true;
  options.probe.box = numbers_in(arguments.box, "--box");
  options.scores = items_in(arguments.scores);
  // Naming metrics adds no scores, even if they are the default ones.
  if (!arguments.metrics.empty() && options.scores.empty()) options.scores = {std::string(kNoName)};
  if (!arguments.search.empty()) options.search = search_in(arguments.search);
  if (!arguments.metrics.empty()) options.metrics = names_in(arguments.metrics);
  if (!arguments.methods.empty()) options.methods = names_in(arguments.methods);
  std::ranges::transform(arguments.attributions, std::back_inserter(options.analysis.attributions), attribution_in);
  for (const std::string& item : items_in(arguments.weights)) {
    const std::size_t equals = item.rfind('=');
    const double weight = equals == std::string::npos ? NAN : parse_number(item.substr(equals + 1)).value_or(NAN);
    require(!std::isnan(weight), "'{}' is not a weight. Write METRIC=NUMBER.", item);
    options.analysis.weights[item.substr(0, equals)] = weight;
  }
  if (!arguments.shard.empty()) {
    const auto parts = split(arguments.shard, '/');
    options.shard = {parse_integer(parts.front()).value_or(-1), parse_integer(parts.back()).value_or(0)};
    require(parts.size() == 2 && options.shard.index >= 0, "--shard takes I/N, as in 0/4, and not '{}'.",
            arguments.shard);
  }
  for (const auto& [name, value] : {std::pair{"layout", arguments.layout},
                                    {"stack", arguments.stack},
                                    {"resize", arguments.resize},
                                    {"crop", arguments.crop},
                                    {"interpolation", arguments.interpolation},
                                    {"mean", arguments.mean},
                                    {"std", arguments.std},
                                    {"decimal", arguments.decimal},
                                    {"label_columns", fmt::format("{}", fmt::join(arguments.label_columns, ","))}}) {
    if (!value.empty()) options.recorded[name] = value;
  }
  return options;
}

std::vector<Index> read_targets(const std::string& path, const std::vector<InputSource>& inputs) {
  std::vector<Index> targets;
  if (extension_of(path) == ".npy" || extension_of(path) == ".npz") {
    for (const double value : read_array(path).values)
      targets.push_back(target_of(value, fmt::format("{} in {}", value, path)));
    return targets;
  }
  const std::string bytes = read_file(path, limits::kTextBytes);
  std::map<std::string, Index> by_name;
  for (Record& row : concerning(path, [&] { return parse_records(bytes); }).rows) {
    std::erase(row.cells, "");
    // The class is the row's last number, and any word beside it may be the input's name.
    std::optional<double> value;
    std::vector<std::string> words;
    for (const std::string& cell : row.cells) {
      std::string digits = cell;
      std::ranges::replace(digits, ',', '.');
      if (const auto number = parse_number(digits)) {
        value = number;
      } else {
        words.push_back(cell);
      }
    }
    if (!value && targets.empty()) continue;  // a title or a header
    targets.push_back(target_of(value.value_or(-1), fmt::format("the value in row {} of {}", row.line, path)));
    for (const std::string& word : words) by_name[word] = targets.back();
  }
  require(!targets.empty(), "{} lists no class. Write one whole number for each input.", path);
  if (by_name.empty()) return targets;
  targets.clear();
  for (const InputSource& input : inputs) {
    auto found = by_name.find(input.name);
    if (found == by_name.end()) found = by_name.find(std::filesystem::path(input.name).filename().string());
    require(found != by_name.end(), "{} has no class for {}. Add a row with that name.", path, input.name);
    targets.push_back(found->second);
  }
  return targets;
}

}  // namespace incompat::tool
