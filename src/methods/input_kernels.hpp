/// Which kernel each column of an HSIC table gets.
#pragma once

#include "incompat/attribution/hsic.hpp"

namespace incompat::detail {

struct InputKernels {
  std::vector<ColumnKernel> columns;
  Phrase misfit{};  ///< as Hsic gives them
  Phrase choice{};
};

[[nodiscard]] InputKernels kernels_for(const Matrix& inputs, const HsicOptions& options);

[[nodiscard]] bool is_two_valued(const Eigen::Ref<const Vector>& column);

}  // namespace incompat::detail
