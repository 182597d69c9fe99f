// Arrays, and NumPy's files.
//
//     incompat::write_npy("map.npy", {.shape = {2, 3}, .values = incompat::Vector::LinSpaced(6, 0, 5)});
//     const incompat::Array map = incompat::read_npy("map.npy");
//     const double corner = map.matrix()(1, 2);  // 5
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "incompat/types.hpp"

namespace incompat {

/// An array of any shape, in row-major order.
struct Array {
  Shape shape;
  Vector values;
  double rounding = kFloat64;        ///< of the type that it was stored in
  std::vector<std::string> names{};  ///< of the last axis, as a table's header gives them

  [[nodiscard]] static Array of(const Vector& vector);
  [[nodiscard]] static Array of_matrix(const Rows& matrix);
  [[nodiscard]] static Array of_number(double number);

  /// The values with the last axis as columns.
  [[nodiscard]] Eigen::Map<const Rows> matrix() const;
};

/// Reads a NumPy file of floats, integers or booleans, in either byte order and either memory order.
[[nodiscard]] Array read_npy(const std::filesystem::path& path);

/// Writes float64, atomically.
void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace incompat
