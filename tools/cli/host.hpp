#pragma once

#include "incompat/tool/tool.hpp"

namespace incompat::cli {

/// Hosts the tool with the runtimes that this program was built with, and with MPI.
class NativeHost final : public tool::Host {
 public:
  std::unique_ptr<Model> load_model(const std::filesystem::path& file, const RuntimeOptions& options) override;
  Share join_cluster() override;
  void wait_for_all() override;
};

}  // namespace incompat::cli
