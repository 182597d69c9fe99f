#include "inputs/columns.hpp"

#include <algorithm>

#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Columns are of unlike scale past this ratio. Standardised data never spans it, and noise this much larger than a
/// column's own spread drowns the column.
constexpr double kUnlike = 20;

/// With fewer rows, a column's spread is often small by chance.
constexpr Index kRowsForSpreads = 8;

Vector present_in(const Vector& values) {
  std::vector<double> present(values.begin(), values.end());
  std::erase_if(present, [](double value) { return std::isnan(value); });
  return Eigen::Map<const Vector>(present.data(), std::ssize(present));
}

}  // namespace

void match_columns(Array& array, const std::vector<std::string>& wanted, const std::string& what) {
  if (array.names.empty() || wanted.empty() || array.names == wanted) return;
  if (const auto positions = positions_by_name(wanted, array.names)) {
    const Rows ordered = array.matrix()(Eigen::placeholders::all, *positions);
    array.values = ordered.reshaped<Eigen::RowMajor>();
    array.shape.back() = ordered.cols();
    array.names = wanted;
    return;
  }
  // A single heading over a list of values does not name columns, and the caller checks the count.
  if (array.names.size() != wanted.size() || are_numbered(array.names)) return;
  const auto absent = std::ranges::find_if(
      wanted, [&](const std::string& name) { return std::ranges::find(array.names, name) == array.names.end(); });
  refuse("{} has no column '{}'. Give it the input's columns, or no names to go by their order.", what,
         printable(absent == wanted.end() ? wanted[0] : *absent));
}

Vector means_of_columns(const Rows& table) {
  Vector means = table.colwise().mean();
  for (Index j = 0; j < means.size(); ++j) {
    if (!std::isnan(means[j])) continue;
    const Vector present = present_in(table.col(j));
    if (present.size() > 0) means[j] = present.mean();
  }
  return means;
}

Vector spreads_of_columns(const Rows& table) {
  Vector spreads = Vector::Zero(table.cols());
  for (Index j = 0; j < spreads.size(); ++j) {
    const Vector present = present_in(table.col(j));
    if (range_among(present) > 0) spreads[j] = std::sqrt((present.array() - present.mean()).square().mean());
  }
  return spreads;
}

Vector spreads_if_unlike(const Rows& table) {
  const Vector spreads = spreads_of_columns(table);
  if (spreads.isZero(0)) return {};
  const double least = (spreads.array() > 0).select(spreads, spreads.maxCoeff()).minCoeff();
  const double across = range_among(means_of_columns(table)) + spreads.maxCoeff();
  const bool is_unlike = across > kUnlike * least && (across > kUnlike || table.rows() >= kRowsForSpreads);
  return is_unlike ? spreads : Vector();
}

bool seems_of_unlike_scale(const Vector& row) {
  std::vector<double> sizes;
  for (const double value : present_in(row)) {
    if (value != 0) sizes.push_back(std::abs(value));
  }
  std::ranges::sort(sizes);
  const double range = range_among(row);
  return sizes.size() > 1 && range > kUnlike && range > kUnlike * sizes[(sizes.size() - 1) / 4];
}

Index row_with_most_missing(const Rows& table) {
  Index row = 0;
  table.array().isNaN().rowwise().count().maxCoeff(&row);
  return row;
}

bool takes_missing_values(Model& model, const Shape& shape, const Rows& table) {
  try {
    return !table.hasNaN() || model.forward(shape, table.row(row_with_most_missing(table))).values.allFinite();
  } catch (const InvalidInput&) {
    return false;  // the caller's error names the cause better
  }
}

double range_among(const Vector& values) {
  const Vector present = values.hasNaN() ? present_in(values) : values;
  return present.size() == 0 ? 0 : present.maxCoeff() - present.minCoeff();
}

}  // namespace incompat::detail
