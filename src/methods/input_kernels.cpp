#include "methods/input_kernels.hpp"

#include <algorithm>

#include "methods/output_kernel.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// One RBF width suits all columns if it is within the first factor of each column's median distance, and those
/// distances are within the second factor of each other. Otherwise the columns' units would decide their ranking.
constexpr double kMaxWidthRatio = 10;
constexpr double kMaxColumnRatio = 3;

/// Returns whether a column's values repeat often enough to be treated as categories.
bool has_few_values(const Eigen::Ref<const Vector>& column) {
  if (is_two_valued(column)) return true;
  std::vector<double> values(column.begin(), column.end());
  std::ranges::sort(values);
  const auto distinct = static_cast<double>(std::ranges::unique(values).begin() - values.begin());
  const auto draws = static_cast<double>(values.size());
  const bool are_integers = (column.array() == column.array().floor()).all();
  return distinct <= std::max(10.0, std::sqrt(draws)) && (are_integers || 2 * distinct <= draws);
}

InputKernels automatic_kernels(const Matrix& inputs) {
  InputKernels found;
  Index real = 0;
  for (const auto& column : inputs.colwise()) {
    const bool is_category = has_few_values(column);
    found.columns.push_back(is_category ? ColumnKernel{} : ColumnKernel{InputKernel::kRbf, typical_distance(column)});
    real += is_category ? 0 : 1;
  }
  if (real > 0) {
    found.choice = phrase(
        "{} of the {} inputs have too many values for categories, so each gets a centred RBF kernel as "
        "wide as its median distance. Pass [[kernel=auto]] to confirm that, or name another.",
        real, inputs.cols());
  }
  return found;
}

InputKernels rbf_kernels(const Matrix& inputs, const HsicOptions& options) {
  InputKernels found{std::vector(inputs.cols(), ColumnKernel{InputKernel::kRbf, options.input_width})};
  std::vector<double> distances;
  for (const auto& column : inputs.colwise()) {
    if (column.minCoeff() < column.maxCoeff()) distances.push_back(typical_distance(column));
  }
  if (distances.empty()) return found;
  const auto [least, most] = std::ranges::minmax(distances);
  const double width = options.input_width;
  if (least * kMaxWidthRatio >= width && most <= kMaxWidthRatio * width && most <= kMaxColumnRatio * least)
    return found;
  if (!options.fits_widths) {
    found.misfit = phrase(
        "The inputs' median distances run from {:.3g} to {:.3g}, which a width of {:.3g} does not suit, so "
        "the effects may rank them by their units. Pass [[kernel=auto]].",
        least, most, width);
    return found;
  }
  for (Index i = 0; i < inputs.cols(); ++i) found.columns[i].width = typical_distance(inputs.col(i));
  found.choice = phrase(
      "The inputs' median distances run from {:.3g} to {:.3g}, so each kernel is as wide as its own "
      "input's. Pass [[input_width]] for one width.",
      least, most);
  return found;
}

}  // namespace

bool is_two_valued(const Eigen::Ref<const Vector>& column) {
  return (column.array() == column.minCoeff() || column.array() == column.maxCoeff()).all();
}

InputKernels kernels_for(const Matrix& inputs, const HsicOptions& options) {
  if (options.kernel == InputKernel::kAutomatic) return automatic_kernels(inputs);
  if (options.kernel == InputKernel::kRbf) return rbf_kernels(inputs, options);
  InputKernels found{std::vector(inputs.cols(), ColumnKernel{options.kernel})};
  for (Index i = 0; options.kernel == InputKernel::kDirac && i < inputs.cols(); ++i) {
    if (has_few_values(inputs.col(i))) continue;
    found.misfit = phrase(
        "An input's values seldom recur, and the Dirac kernel sees only whether two are equal, so its "
        "effect says little. Pass [[kernel=auto]].");
  }
  return found;
}

}  // namespace incompat::detail
