#include "io/image.hpp"

#include <algorithm>

#include "io/file.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Reads EXIF tag 274 of the first directory: 1 is upright, and 2 to 8 are the mirrorings and quarter turns.
std::size_t orientation_in(std::string_view exif) {
  const auto number = [&](std::size_t at, std::size_t width) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < width && at + width <= exif.size(); ++i) {
      value = (value << 8U) | static_cast<unsigned char>(exif[exif[0] == 'M' ? at + i : at + width - 1 - i]);
    }
    return value;
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) == 274) return number(entry + 8, number(entry + 2, 2) == 4 ? 4 : 2);
  }
  return 1;
}

void require_image_signature(std::string_view start) {
  require(start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8"),
          "this is not a PNG or JPEG image, or it is cut off. Convert it to one of those, or to .npy.");
}

}  // namespace

bool is_image_file(const std::filesystem::path& path) {
  const auto known = {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".tif", ".tiff"};
  return std::ranges::find(known, extension_of(path)) != known.end();
}

void require_within_pixel_limit(std::int64_t height, std::int64_t width) {
  require(static_cast<double>(height) * static_cast<double>(width) <= limits::kPixels,
          "an image of {} × {} is past the limit of {} pixels. Scale it down.", width, height, limits::kPixels);
}

Image decode_image(std::string_view bytes, bool keeps_alpha) {
  require_image_signature(bytes);
  return bytes[0] == '\xFF' ? decode_jpeg(bytes) : decode_png(bytes, keeps_alpha);
}

Image read_image(const std::filesystem::path& path, bool keeps_alpha) {
  const std::string start = read_part(path, 0, 4);
  concerning(path.string(), [&] { require_image_signature(start); });
  const std::string bytes = read_file(path, limits::kImageBytes);
  return concerning(path.string(), [&] { return decode_image(bytes, keeps_alpha); });
}

Image upright(Image image, std::string_view exif) {
  const std::size_t orientation = orientation_in(exif);
  if (orientation < 2 || orientation > 8) return image;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image result{.height = transposed ? image.width : image.height,
               .width = transposed ? image.height : image.width,
               .channels = image.channels,
               .white = image.white};
  result.samples.reserve(image.samples.size());
  for (std::int64_t row = 0; row < result.height; ++row) {
    for (std::int64_t column = 0; column < result.width; ++column) {
      std::int64_t y = transposed ? column : row;
      std::int64_t x = transposed ? row : column;
      if (from_bottom) y = image.height - 1 - y;
      if (from_right) x = image.width - 1 - x;
      for (int channel = 0; channel < image.channels; ++channel) result.samples.push_back(image.at(y, x, channel));
    }
  }
  return result;
}

Image with_channels(Image image, int channels) {
  if (image.channels == channels) return image;
  std::vector<std::uint16_t> samples;
  for (std::size_t i = 0; i < image.samples.size(); i += image.channels) {
    const std::uint16_t* pixel = &image.samples[i];
    if (channels == 3) {
      samples.insert(samples.end(), 3, *pixel);
    } else {
      samples.push_back((pixel[0] * 19595U + pixel[1] * 38470U + pixel[2] * 7471U + 0x8000U) >> 16U);
    }
  }
  image.samples = std::move(samples);
  image.channels = channels;
  return image;
}

}  // namespace incompat::detail
