#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "probe/maps.hpp"
#include "probe/removal.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

Vector from_planes(const Geometry& geometry, const Rows& planes) {
  if (geometry.channels_last) return planes.reshaped<Eigen::ColMajor>();
  return planes.reshaped<Eigen::RowMajor>();
}

Vector baseline_from(const Input& input, const Array& array) {
  require(array.values.allFinite(), "the baseline holds NaN or infinity. Replace those values.");
  const Geometry geometry(input);
  if (array.values.size() == 1) return Vector::Constant(input.values.size(), array.values[0]);
  if (geometry.is_image && array.values.size() == geometry.channels) {
    return from_planes(geometry, array.values.replicate(1, geometry.pixels()));
  }
  if (auto map = as_entry_map(input, array)) return std::move(map->values);
  refuse("the baseline has shape {}. It needs the input's shape, {}, or one value for each channel.",
         shape_text(array.shape), shape_text(input.shape));
}

/// A Gaussian mean along each row, over the part of the window that is inside.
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
  const double sigma = width.value_or(static_cast<double>(std::max(geometry.height, geometry.width)) / 22.4);
  require(sigma > 0, "the blur's width must be a positive number, as in blur:10.");
  Rows planes = geometry.planes(input.values);
  for (Index c = 0; c < geometry.channels; ++c) {
    Eigen::Map<Rows> plane(&planes(c, 0), geometry.height, geometry.width);
    plane = blur_rows(plane, sigma);
    // The rows of a series are separate signals.
    if (geometry.is_image || input.shape.size() > 2) plane = blur_rows(plane.transpose(), sigma).transpose();
  }
  return from_planes(geometry, planes);
}

Vector channel_means(const Input& input) {
  if (input.column_means.size() == input.values.size()) return input.column_means;
  const Geometry geometry(input);
  if (geometry.is_image) return baseline_from(input, Array::of(geometry.planes(input.values).rowwise().mean()));
  const Index signals = input.shape.size() > 1 ? input.shape[0] : 1;
  const Index length = input.values.size() / signals;
  return input.values.reshaped(length, signals).colwise().mean().replicate(length, 1).reshaped();
}

}  // namespace

BaselineChoice BaselineChoice::parse(const std::string& text) {
  if (text.empty() || text == "zero" || text == "constant") return {};
  if (const auto value = parse_number(text.starts_with("constant:") ? text.substr(9) : text)) {
    return {.values = Array::of_number(*value)};
  }
  if (text == "mean") return {.kind = Kind::kMean};
  if (text == "blur") return {.kind = Kind::kBlur};
  if (text.starts_with("blur:")) return {.kind = Kind::kBlur, .sigma = parse_number(text.substr(5)).value_or(0)};
  require(!extension_of(text).empty(),
          "'{}' is not a baseline. Use zero, a number, mean, blur, blur:SIGMA, or the path of an array or image.",
          text);
  if (is_image_file(text)) return {.kind = Kind::kImage, .image = read_image(text), .file = text};
  return {.values = read_array(text), .file = text};
}

Vector BaselineChoice::of(const Input& input) const {
  if (kind == Kind::kMean) return channel_means(input);
  if (kind == Kind::kBlur) return blurred(input, sigma);
  const auto fitted = [&] {
    if (kind == Kind::kValues) return baseline_from(input, values);
    const int channels = Geometry(input).channels == 1 ? 1 : 3;
    return baseline_from(input, preprocess(image, input.preprocessing.value_or(Preprocessing{}), channels));
  };
  return file.empty() ? fitted() : concerning(file.string(), fitted);
}

}  // namespace incompat::detail
