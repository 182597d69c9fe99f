// The vectors and matrices of the whole library, which are Eigen's.
//
//     incompat::Vector attribution{{0.5, -1.0, 2.0}};
//     incompat::Rows batch = incompat::Rows::Zero(8, attribution.size());
//     batch.row(0) = attribution;
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "incompat/error.hpp"

#if __has_include("incompat/built_with.hpp")
#include "incompat/built_with.hpp"  // only an installed copy has it
#endif

namespace incompat {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

/// A batch: one flattened item in each row.
using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

using Shape = std::vector<std::int64_t>;

/// The relative rounding of the type that numbers were stored in. Rank decisions follow it.
inline constexpr double kFloat64 = std::numeric_limits<double>::epsilon();
inline constexpr double kFloat32 = std::numeric_limits<float>::epsilon();

/// The release, such as "0.1.0".
[[nodiscard]] std::string version();

}  // namespace incompat
