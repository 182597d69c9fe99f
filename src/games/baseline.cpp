#include "games/maps.hpp"
#include "games/removal.hpp"
#include "inputs/columns.hpp"
#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

Vector from_planes(const Geometry& geometry, const Rows& planes) {
  if (geometry.channels_last) return planes.reshaped<Eigen::ColMajor>();
  return planes.reshaped<Eigen::RowMajor>();
}

Vector baseline_from(const Input& input, const Array& array) {
  require(!array.values.array().isInf().any(), "the baseline holds infinity. Replace those values.");
  const Geometry geometry(input);
  if (array.values.size() == 1) return Vector::Constant(input.values.size(), array.values[0]);
  if (!geometry.is_plain() && array.values.size() == geometry.channels) {
    return from_planes(geometry, array.values.replicate(1, geometry.pixels()));
  }
  if (auto map = as_entry_map(input, array)) return std::move(map->values);
  refuse(
      "the baseline has shape {}. It needs the input's shape, {}, or one value for each channel; several rows are a "
      "[[background]].",
      shape_text(array.shape), shape_text(input.shape));
}

/// Blurs each row with a Gaussian. Near a border, the weights are normalised over the part of the window that is
/// inside.
Rows blur_rows(const Rows& plane, double sigma) {
  const Index width = plane.cols();
  const Index reach = std::min<Index>(width, std::lround(std::min(4 * sigma, 1e9)));
  const auto edge = static_cast<double>(reach);
  const Vector kernel = (-0.5 * (Eigen::ArrayXd::LinSpaced(2 * reach + 1, -edge, edge) / sigma).square()).exp();
  Rows result(plane.rows(), width);
  for (Index x = 0; x < width; ++x) {
    const Index first = std::max<Index>(0, x - reach);
    const Vector window = kernel.segment(first - x + reach, std::min(width, x + reach + 1) - first);
    result.col(x) = plane.middleCols(first, window.size()) * window / window.sum();
  }
  return result;
}

Vector blurred(const Input& input, std::optional<double> width) {
  const Geometry geometry(input);
  const double sigma =
      width.value_or(static_cast<double>(std::max(geometry.height / geometry.depth, geometry.width)) / 22.4);
  require(sigma > 0, "the blur's width must be a positive number, as in blur:10.");
  Rows planes = geometry.planes(input.values);
  for (Index c = 0; c < geometry.channels; ++c) {
    Eigen::Map<Rows> plane(&planes(c, 0), geometry.height, geometry.width);
    plane = blur_rows(plane, sigma);
    // The rows of a series are separate signals.
    if (!geometry.is_image && input.shape.size() <= 2) continue;
    const Index rows = geometry.height / geometry.depth;
    for (Index z = 0; z < geometry.depth; ++z) {
      plane.middleRows(z * rows, rows) = blur_rows(plane.middleRows(z * rows, rows).transpose(), sigma).transpose();
    }
    Eigen::Map<Rows> slices(&planes(c, 0), geometry.depth, rows * geometry.width);
    if (geometry.depth > 1) slices = blur_rows(slices.transpose(), sigma).transpose();
  }
  return from_planes(geometry, planes);
}

/// The `mean` baseline averages only like quantities: a column over the table's rows, or a channel over its pixels.
Vector means_in(Input& input, Spelling spelling) {
  if (input.column_means.size() == input.values.size()) return input.column_means;
  const Geometry geometry(input);
  if (!geometry.is_plain()) {
    return baseline_from(input, Array::of(means_of_columns(geometry.planes(input.values).transpose())));
  }
  if (input.shape.size() == 1 && seems_of_unlike_scale(input.values)) {
    input.warnings.push_back(
        phrase("The baseline is the mean over one row, whose entries seem to be unlike quantities. "
               "Give the columns' means as [[baseline]], or a [[background]].")
            .text(spelling));
  }
  const Index signals = input.shape.size() > 1 ? input.shape[0] : 1;
  if (squeezed(input.shape).size() > 1) {
    input.warnings.push_back(phrase("The mean baseline takes the first axis of {} for the channels. Name the axes with "
                                    "[[layout]], such as ct or tc.",
                                    shape_text(input.shape))
                                 .text(spelling));
  }
  const Index length = input.values.size() / signals;
  return means_of_columns(input.values.reshaped(length, signals)).transpose().replicate(length, 1).reshaped();
}

}  // namespace

BaselineChoice BaselineChoice::parse(const std::string& text, const std::string& encoding) {
  if (text.empty() || text == "zero" || text == "constant") return {};
  if (const auto value = parse_number(text.starts_with("constant:") ? text.substr(9) : text)) {
    return {.values = Array::of_number(*value)};
  }
  if (text == "mean") return {.kind = Kind::kMean};
  if (text == "min") return {.kind = Kind::kLeast};
  if (text == "max") return {.kind = Kind::kLargest};
  if (text == "road") return {.kind = Kind::kRoad};
  if (text.starts_with("road:")) {
    const double noise = parse_number(text.substr(5)).value_or(-1);
    require(noise >= 0 && std::isfinite(noise), "ROAD's noise must be a number that is not negative, as in road:0.01.");
    return {.kind = Kind::kRoad, .sigma = noise};
  }
  if (text == "blur") return {.kind = Kind::kBlur};
  if (text.starts_with("blur:")) return {.kind = Kind::kBlur, .sigma = parse_number(text.substr(5)).value_or(0)};
  require(!extension_of(text).empty(),
          "'{}' is not a baseline. Use zero, a number, mean, min, max, blur, blur:SIGMA, road, or the path of an array "
          "or image.",
          text);
  if (is_image_file(text)) return {.kind = Kind::kImage, .image = read_image(text), .file = text};
  return {.values = read_array(text, encoding), .file = text};
}

Vector BaselineChoice::of(Input& input, Spelling spelling) const {
  if (kind == Kind::kMean) {
    Vector means = means_in(input, spelling);
    if (input.column_means.size() > 0 && means == input.values) {
      input.warnings.push_back(
          phrase("The mean of the table is this row itself, so removing a feature changes nothing. "
                 "Give the data's means as [[baseline]], or a [[background]].")
              .text(spelling));
    }
    return means;
  }
  if (kind == Kind::kRoad) return Vector::Zero(input.values.size());
  if (kind == Kind::kLeast)
    return Vector::Constant(input.values.size(), input.values.minCoeff<Eigen::PropagateNumbers>());
  if (kind == Kind::kLargest)
    return Vector::Constant(input.values.size(), input.values.maxCoeff<Eigen::PropagateNumbers>());
  if (kind == Kind::kBlur) return blurred(input, sigma);
  const auto fitted = [&] {
    if (kind == Kind::kValues) {
      Array ordered = values;
      if (const auto doubt = match_columns(ordered, input.entry_names, "The baseline"))
        input.warnings.push_back(*doubt);
      return baseline_from(input, ordered);
    }
    const int channels = Geometry(input).channels == 1 ? 1 : 3;
    return baseline_from(input, preprocess(image, input.preprocessing.value_or(Preprocessing{}), channels));
  };
  return file.empty() ? fitted() : concerning(file.string(), fitted);
}

}  // namespace incompat::detail
