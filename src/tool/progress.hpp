#pragma once

#include <chrono>

#include "incompat/run/report.hpp"

namespace incompat::tool {

/// A bar on stderr that is redrawn in place on a terminal. In a log, it adds a line now and then.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);

 private:
  std::chrono::steady_clock::time_point next_;
  bool on_terminal_;
  bool drawn_ = false;
  bool has_told_cost_ = false;
};

}  // namespace incompat::tool
