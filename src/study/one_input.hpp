#pragma once

#include "study/case.hpp"

namespace incompat::detail {

/// Told what is being done, and what share of this input's work is behind.
using StageReport = std::function<void(const std::string& stage, double fraction)>;

/// What one input is studied with, beyond the run's options.
struct Task {
  Input input;
  std::optional<Index> target;
  std::vector<Array> maps;  ///< one for each given attribution
};

/// Refuses what would fail on every input.
void check_options(const ReportOptions& options, const ModelInfo& model);

[[nodiscard]] Entry study_input(Model& model, const Task& task, const ReportOptions& options,
                                const StageReport& on_stage);

}  // namespace incompat::detail
