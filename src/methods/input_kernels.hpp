/// Chooses the kernel for each input column of an HSIC table.
#pragma once

#include "incompat/attribution/hsic.hpp"

namespace incompat::detail {

struct InputKernels {
  std::vector<ColumnKernel> columns;
  Phrase misfit{};  ///< see Hsic::misfit and Hsic::choice
  Phrase choice{};
};

[[nodiscard]] InputKernels kernels_for(const Matrix& inputs, const HsicOptions& options);

[[nodiscard]] bool is_two_valued(const Eigen::Ref<const Vector>& column);

}  // namespace incompat::detail
