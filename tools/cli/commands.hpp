#pragma once

#include "arguments.hpp"

/// Each command returns the exit status.
namespace incompat::cli {

int run_demo(const Arguments& arguments);
int run_report(const Arguments& arguments);
int run_analyze(const Arguments& arguments);
int run_explain(const Arguments& arguments);
int run_evaluate(const Arguments& arguments);
int run_merge(const Arguments& arguments);
int run_hsic(const Arguments& arguments);

}  // namespace incompat::cli
