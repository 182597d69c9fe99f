#pragma once

#include <optional>
#include <string>
#include <vector>

#include "incompat/model/runtime_options.hpp"
#include "incompat/run/report.hpp"

namespace incompat::tool {

/// The command line, as far as the parser can take it. Each command reads the fields that it has flags for.
struct Arguments {
  std::string command;
  std::vector<std::string> paths;  ///< inputs, forms, folders or a table
  std::string model;
  std::vector<std::string> games;
  std::string prompt_template;
  std::string removal;
  std::string out;
  RuntimeOptions runtime;
  ReportOptions report;

  std::string layout;
  std::string stack;
  std::string resize;
  std::string crop;
  std::string interpolation;
  std::string mean;
  std::string std;
  std::string box;
  std::vector<std::string> label_columns;
  std::string decimal;
  std::string header;
  std::string encoding;
  std::string target;
  std::vector<std::string> background;

  std::vector<std::string> metrics;
  std::vector<std::string> methods;
  std::vector<std::string> scores;
  std::vector<std::string> attributions;
  std::vector<std::string> weights;
  std::map<std::string, std::string> names;
  std::string search;
  std::string targets;
  std::string regions;
  std::vector<std::string> score_values;
  std::string shard;
  std::string picture;
  Index digits = 1;
  bool json = false;
  bool raw = false;
  bool quiet = false;
  bool partial = false;

  std::string multiples;
  std::string basis;
  std::string offset;

  std::vector<std::string> output_columns;
  std::vector<std::string> subsets;
  std::string kernel;
  std::optional<double> input_width;
  std::optional<double> output_width;
  bool centre = false;
  bool ranks = false;
  bool interactions = false;
};

/// Returns an exit status when there is nothing left to do: after --help, or after bad usage.
[[nodiscard]] std::optional<int> parse(const std::vector<std::string>& words, Arguments& arguments);

/// These two turn the arguments' texts into the library's options.
[[nodiscard]] InputOptions input_options(const Arguments& arguments, const ModelInfo& model);
[[nodiscard]] ReportOptions report_options(const Arguments& arguments);

/// Parses a list of numbers with commas between them.
[[nodiscard]] std::vector<double> numbers_in(const std::string& text, std::string_view flag);

/// Parses N or HxW.
[[nodiscard]] Shape sides_in(const std::string& text, std::string_view flag);

/// Parses yes or no, and returns nothing if the flag was not given.
[[nodiscard]] std::optional<bool> yes_or_no(const std::string& text, std::string_view flag);

/// Adds the options that mean something only beside a model: the target, and the background.
void complete_for(Model& model, const Arguments& arguments, ReportOptions& options);

}  // namespace incompat::tool
