#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "io/image.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

double triangle(double x) { return std::max(0.0, 1 - std::abs(x)); }

double lanczos(double x) {
  const auto sinc = [](double t) { return t == 0 ? 1 : std::sin(std::numbers::pi * t) / (std::numbers::pi * t); };
  return std::abs(x) < 3 ? sinc(x) * sinc(x / 3) : 0;
}

struct Filter {
  std::string_view name;
  double reach;
  double (*weight)(double);
};

constexpr std::array kFilters{Filter{"nearest", 0, nullptr}, Filter{"bilinear", 1, triangle},
                              Filter{"bicubic", 2, cubic_weight}, Filter{"lanczos", 3, lanczos}};

/// Weights are rounded to this many binary places, which decides the last bit of each sample.
constexpr int kPlaces = 22;

struct Window {
  std::int64_t first = 0;
  std::vector<std::int64_t> weights;
};

/// The step is added up and not multiplied, since Pillow's rounding decides which pixel a centre on a border takes.
std::vector<Window> nearest_windows(std::int64_t count, double step, std::int64_t size) {
  std::vector<Window> windows;
  for (double centre = step / 2; std::ssize(windows) < count;) {
    windows.push_back({std::min(static_cast<std::int64_t>(centre), size - 1), {1 << kPlaces}});
    centre += step;
  }
  return windows;
}

Window window_for(std::int64_t position, double step, std::int64_t size, const Filter& filter) {
  const double centre = (static_cast<double>(position) + 0.5) * step;
  const double stretch = std::max(1.0, step);
  Window window{.first = std::max<std::int64_t>(0, std::llround(centre - filter.reach * stretch))};
  const std::int64_t end = std::min<std::int64_t>(size, std::llround(centre + filter.reach * stretch));
  std::vector<double> weights;
  for (std::int64_t i = window.first; i < end; ++i) {
    weights.push_back(filter.weight((static_cast<double>(i) + 0.5 - centre) / stretch));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double weight : weights) window.weights.push_back(std::llround(std::ldexp(weight / total, kPlaces)));
  return window;
}

/// Resamples each row, and returns the transpose, so that two calls treat both axes.
Image resample_rows(const Image& image, std::int64_t width, const Filter& filter) {
  require_within_pixel_limit(image.height, width);
  Image result{.height = width, .width = image.height, .channels = image.channels, .white = image.white};
  result.samples.reserve(static_cast<std::size_t>(width * image.height * image.channels));
  const double step = static_cast<double>(image.width) / static_cast<double>(width);
  const auto nearest = nearest_windows(filter.weight == nullptr ? width : 0, step, image.width);
  for (std::int64_t column = 0; column < width; ++column) {
    const Window window = filter.weight == nullptr ? nearest[column] : window_for(column, step, image.width, filter);
    for (std::int64_t row = 0; row < image.height; ++row) {
      for (int channel = 0; channel < image.channels; ++channel) {
        std::int64_t sum = 1 << (kPlaces - 1);
        std::int64_t source = window.first;
        for (const std::int64_t weight : window.weights) sum += weight * image.at(row, source++, channel);
        result.samples.push_back(static_cast<std::uint16_t>(std::clamp<std::int64_t>(sum >> kPlaces, 0, image.white)));
      }
    }
  }
  return result;
}

}  // namespace

double cubic_weight(double distance) {
  const double x = std::abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

Image resize(const Image& image, std::int64_t height, std::int64_t width, std::string_view filter) {
  const auto* found = std::ranges::find(kFilters, filter, &Filter::name);
  require(found != kFilters.end(), "'{}' is not an interpolation. Use nearest, bilinear, bicubic or lanczos.", filter);
  require_within_pixel_limit(height, width);
  if (height == image.height && width == image.width) return image;
  return resample_rows(resample_rows(image, width, *found), height, *found);
}

}  // namespace incompat::detail
