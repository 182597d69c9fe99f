#include "tool/arguments.hpp"

#include <algorithm>

#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "support/options.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

/// Finds the "=" between NAME and FILE. Both may hold that sign, so it is the first one that an existing file follows.
std::size_t end_of_name(const std::string& text) {
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) return std::string::npos;
  for (std::size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    if (std::filesystem::exists(text.substr(at + 1), ignored)) return at;
  }
  return text.rfind('=');
}

/// Parses [NAME=]FILE[:pool=HOW].
GivenAttribution attribution_in(std::string text, const std::string& encoding) {
  GivenAttribution given{.encoding = encoding};
  if (const std::size_t at = text.find(":pool="); at != std::string::npos) {
    const std::size_t end = std::min(text.find('=', at + 6), text.size());
    given.pool = text.substr(at + 6, end - at - 6);
    text.erase(at, end - at);
  }
  const std::size_t equals = end_of_name(text);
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

}  // namespace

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

std::optional<bool> yes_or_no(const std::string& text, std::string_view flag) {
  require(text.empty() || text == "yes" || text == "no", "{} takes yes or no.", flag);
  return text.empty() ? std::nullopt : std::optional(text == "yes");
}

InputOptions input_options(const Arguments& arguments, const ModelInfo& model) {
  InputOptions options{
      .layout = layout_named(arguments.layout), .label_columns = arguments.label_columns, .decimal = arguments.decimal};
  options.stack = yes_or_no(arguments.stack, "--stack");
  options.header = yes_or_no(arguments.header, "--header");
  options.encoding = arguments.encoding;
  options.one_at_a_time = arguments.report.probe.batch == 1;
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
  options.probe.encoding = arguments.encoding;
  options.analysis.encoding = arguments.encoding;
  options.probe.box = numbers_in(arguments.box, "--box");
  options.scores = items_in(arguments.scores);
  // Naming metrics adds no scores, even if they are the default ones.
  if (!arguments.metrics.empty() && options.scores.empty()) options.scores = {std::string(kNoName)};
  if (!arguments.regions.empty())
    options.regions = GivenRegions{.file = arguments.regions, .encoding = arguments.encoding};
  if (!arguments.search.empty()) options.search = search_in(arguments.search);
  if (!arguments.metrics.empty()) options.metrics = names_in(arguments.metrics);
  if (!arguments.methods.empty()) options.methods = names_in(arguments.methods);
  for (const std::string& text : arguments.attributions) {
    options.analysis.attributions.push_back(attribution_in(text, arguments.encoding));
  }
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
                                    {"header", arguments.header},
                                    {"encoding", arguments.encoding},
                                    {"result", arguments.runtime.result},
                                    {"label_columns", fmt::format("{}", fmt::join(arguments.label_columns, ","))}}) {
    if (!value.empty()) options.recorded[name] = value;
  }
  return options;
}

void complete_for(Model& model, const Arguments& arguments, ReportOptions& options) {
  if (!arguments.target.empty()) options.probe.target = class_in(arguments.target, model.info().labels);
  if (arguments.background.empty()) return;
  InputOptions reading = input_options(arguments, model.info());
  reading.stack.reset();  // --stack describes the inputs, and not the background
  options.probe.background = find_inputs({arguments.background.begin(), arguments.background.end()}, model, reading);
}

}  // namespace incompat::tool
