// The values that removed entries take: a baseline, or each row of a background in turn.
#include "games/maps.hpp"
#include "games/removal.hpp"
#include "inputs/columns.hpp"
#include "inputs/geometry.hpp"
#include "io/file.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr double kRoadNoise = 0.01;

Vector baseline_from(const Input& input, const Array& array) {
  require(!array.values.array().isInf().any(), "the baseline holds infinity. Replace those values.");
  const Geometry geometry(input);
  if (array.values.size() == 1) return Vector::Constant(input.values.size(), array.values[0]);
  if (!geometry.is_plain() && array.values.size() == geometry.channels) {
    return geometry.from_planes(array.values.replicate(1, geometry.pixels()));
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
  return geometry.from_planes(planes);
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

Vector mean_baseline(Input& input, Spelling spelling) {
  Vector means = means_in(input, spelling);
  if (input.column_means.size() > 0 && means == input.values) {
    input.warnings.push_back(phrase("The mean of the table is this row itself, so removing a feature changes nothing. "
                                    "Give the data's means as [[baseline]], or a [[background]].")
                                 .text(spelling));
  }
  return means;
}

Vector least_baseline(Input& input, Spelling /*spelling*/) {
  return Vector::Constant(input.values.size(), input.values.minCoeff<Eigen::PropagateNumbers>());
}

Vector largest_baseline(Input& input, Spelling /*spelling*/) {
  return Vector::Constant(input.values.size(), input.values.maxCoeff<Eigen::PropagateNumbers>());
}

/// The image is kept as it was read, since its preprocessing depends on the input.
BaselineChoice baseline_of_image(Image read) {
  return {[image = std::move(read)](Input& input, Spelling /*spelling*/) {
    const int channels = Geometry(input).channels == 1 ? 1 : 3;
    return baseline_from(input, preprocess(image, input.preprocessing.value_or(Preprocessing{}), channels));
  }};
}

}  // namespace

BaselineChoice BaselineChoice::of_values(Array values) {
  return {[given = std::move(values)](Input& input, Spelling /*spelling*/) {
    Array ordered = given;
    match_columns(ordered, input.entry_names, "the baseline");
    return baseline_from(input, ordered);
  }};
}

BaselineChoice BaselineChoice::parse(const std::string& text, const std::string& encoding) {
  if (text.empty() || text == "zero") return of_values(Array::of_number(0));
  if (const auto value = parse_number(text)) return of_values(Array::of_number(*value));
  if (text == "mean") return {mean_baseline};
  if (text == "min") return {least_baseline};
  if (text == "max") return {largest_baseline};
  if (text == "road" || text.starts_with("road:")) {
    const double noise = text == "road" ? kRoadNoise : parse_number(text.substr(5)).value_or(-1);
    require(noise >= 0 && std::isfinite(noise), "ROAD's noise must be a number that is not negative, as in road:0.01.");
    return {.of = of_values(Array::of_number(0)).of, .road_noise = noise};
  }
  if (text == "blur" || text.starts_with("blur:")) {
    const auto width = text == "blur" ? std::nullopt : std::optional(parse_number(text.substr(5)).value_or(0));
    return {[width](Input& input, Spelling /*spelling*/) { return blurred(input, width); }};
  }
  require(!extension_of(text).empty(),
          "'{}' is not a baseline. Use zero, a number, mean, min, max, blur, blur:SIGMA, road, or the path of an array "
          "or image.",
          text);
  const BaselineChoice in_file =
      is_image_file(text) ? baseline_of_image(read_image(text)) : of_values(read_array(text, encoding));
  const auto naming_the_file = [in_file, text](Input& input, Spelling spelling) {
    return concerning(text, [&] { return in_file.of(input, spelling); });
  };
  return {.of = naming_the_file, .file = text};
}

Background Background::read(const std::vector<InputSource>& sources) {
  Background background;
  auto rows = std::make_shared<Rows>();
  for (Index i = 0; i < std::ssize(sources); ++i) {
    const Input row = concerning("the background", [&] { return sources[i].load(); });
    if (i == 0) {
      require(row.values.size() * std::ssize(sources) <= limits::kArrayElements,
              "a background of {} rows of shape {} is past the limit of {} values. Take a sample of it.",
              sources.size(), shape_text(row.shape), limits::kArrayElements);
      rows->resize(std::ssize(sources), row.values.size());
      background = {rows, row.shape, row.entry_names, row.warnings};
    }
    require(row.shape == background.shape && row.values.size() == rows->cols(),
            "the background's {} has shape {}, and its {} has {}. Give them one shape, as with [[resize]].",
            sources[i].name, shape_text(row.shape), sources[0].name, shape_text(background.shape));
    require(!row.values.array().isInf().any(), "the background's {} holds infinity. Replace that value.",
            sources[i].name);
    rows->row(i) = row.values;
    if (!row.file.empty() && (background.files.empty() || background.files.back() != row.file)) {
      background.files.push_back(row.file);
    }
  }
  return background;
}

std::shared_ptr<const Rows> Background::of(Input& input) const {
  input.warnings.insert(input.warnings.end(), warnings.begin(), warnings.end());
  std::shared_ptr<const Rows> fitted = rows;
  if (shape.size() == 1 && !names.empty() && names != input.entry_names) {
    Array table = Array::of_matrix(*rows);
    table.names = names;
    match_columns(table, input.entry_names, "the background");
    fitted = std::make_shared<const Rows>(table.matrix());
  }
  require(shape.size() == 1 ? fitted->cols() == input.values.size() : squeezed(shape) == squeezed(input.shape),
          "the background's rows have shape {}, and the input has {}. Give rows that are like the input.",
          shape_text(shape), shape_text(input.shape));
  return fitted;
}

std::string Background::fingerprint() const {
  return fmt::format("{} rows, {:016x}", rows->rows(), hash_bytes(bytes_of(rows->data(), rows->size())));
}

}  // namespace incompat::detail
