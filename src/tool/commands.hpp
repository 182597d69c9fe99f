#pragma once

#include "incompat/tool/tool.hpp"
#include "tool/arguments.hpp"

/// Each command returns the exit status.
namespace incompat::tool {

int run_demo(const Arguments& arguments, Host& host);
int run_report(const Arguments& arguments, Host& host);
int run_analyze(const Arguments& arguments, Host& host);
int run_combine(const Arguments& arguments, Host& host);
int run_explain(const Arguments& arguments, Host& host);
int run_evaluate(const Arguments& arguments, Host& host);
int run_merge(const Arguments& arguments, Host& host);
int run_export(const Arguments& arguments, Host& host);
int run_hsic(const Arguments& arguments, Host& host);

}  // namespace incompat::tool
