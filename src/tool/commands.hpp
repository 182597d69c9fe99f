/// The parts of the commands that have a file of their own.
#pragma once

#include "incompat/tool/tool.hpp"
#include "model/outputs.hpp"
#include "tool/arguments.hpp"

namespace incompat::tool {

/// Runs the command `hsic`, and returns the exit status.
int run_hsic(const Arguments& arguments, Host& host);

/// The demo's classifier of handwritten digits, with gradients and layers. It needs no runtime.
[[nodiscard]] std::unique_ptr<Model> digit_model();

/// Finds the class that a text names, by its number or its label.
[[nodiscard]] Index class_in(const std::string& text, const std::vector<std::string>& labels);

/// Reads the file of --targets into the options. It is an array or a list in the inputs' order, or a table that names
/// the inputs by path, file name or stem.
void add_targets(const Arguments& arguments, const std::vector<InputSource>& inputs,
                 const std::vector<std::string>& labels, ReportOptions& options);

/// Reads NAME=FILE or NAME=FILE:lower into the options, and names it among their scores. The table has a column for
/// each method, and a row for each input: in their order, or by a column of their names.
void add_score_values(const std::string& text, const Arguments& arguments, const std::vector<InputSource>& inputs,
                      ReportOptions& options);

}  // namespace incompat::tool
