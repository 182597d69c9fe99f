/// What `report`, `evaluate` and `explain` work on: a model with its inputs, or games.
#pragma once

#include "incompat/tool/tool.hpp"
#include "tool/arguments.hpp"

namespace incompat::tool {

class Subjects {
 public:
  /// Loads them, and adds to `options` what means something only beside them, such as the target.
  Subjects(const Arguments& arguments, Host& host, const RuntimeOptions& runtime, ReportOptions& options);

  [[nodiscard]] const ModelInfo& info() const { return model_ ? model_->info() : given_.model; }
  [[nodiscard]] const std::vector<InputSource>& inputs() const { return given_.inputs; }

  [[nodiscard]] Report report(const ReportOptions& options) const;

  /// Refuses several inputs, and names `path` as their file.
  [[nodiscard]] Probe probe_on_only_input(const std::string& path, const ProbeOptions& options) const;

 private:
  std::unique_ptr<Model> model_;  ///< null for games
  GameInputs given_;
};

}  // namespace incompat::tool
