/// Tables: matching columns by their names, and what the rows together say about each column.
#pragma once

#include "incompat/inputs/input.hpp"
#include "inputs/join.hpp"

namespace incompat::detail {

/// Puts an array's named columns in the order of the wanted names, and refuses if one is missing. Columns that are only
/// numbered stay as they are. `what` is the subject of the error's sentence, such as "the baseline".
void match_columns(Array& array, const std::vector<std::string>& wanted, const std::string& what);

/// Each column's mean and standard deviation, over the values that are not missing.
[[nodiscard]] Vector means_of_columns(const Rows& table);
[[nodiscard]] Vector spreads_of_columns(const Rows& table);

/// Returns the columns' standard deviations if they differ too much for one size of noise. Otherwise the result is
/// empty, so that a row's results do not depend on the other rows.
[[nodiscard]] Vector spreads_if_unlike(const Rows& table);

/// Whether a single row suggests that its columns differ widely in scale.
[[nodiscard]] bool seems_of_unlike_scale(const Vector& row);

[[nodiscard]] Index row_with_most_missing(const Rows& table);

/// NaN stands for a missing value. This is false if the table has any, and the model fails or gives outputs that are
/// not finite on the row that has the most. Each row is one input of this shape.
[[nodiscard]] bool takes_missing_values(Model& model, const Shape& shape, const Rows& table);

/// Returns the largest value minus the smallest, leaving NaN out. It is 0 if no value is left.
[[nodiscard]] double range_among(const Vector& values);

}  // namespace incompat::detail
