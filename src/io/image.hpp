#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace incompat::detail {

/// Upright pixels, row by row with interleaved channels: grey or RGB.
struct Image {
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 3;
  int white = 255;  ///< or 65,535
  std::vector<std::uint16_t> samples;

  [[nodiscard]] std::uint16_t at(std::int64_t row, std::int64_t column, int channel) const {
    return samples[static_cast<std::size_t>((row * width + column) * channels + channel)];
  }
};

/// The formats that are read, for messages.
inline constexpr std::string_view kImageFormats = "PNG, JPEG, WebP, BMP or TIFF";

/// Whether a file's extension is that of one of `kImageFormats`.
[[nodiscard]] bool is_image_file(const std::filesystem::path& path);

/// These read PNG or JPEG, told apart by content. Unless it is kept as a last channel, alpha is dropped, as by Pillow's
/// convert("RGB").
[[nodiscard]] Image decode_image(std::string_view bytes, bool keeps_alpha = false);
[[nodiscard]] Image read_image(const std::filesystem::path& path, bool keeps_alpha = false);

[[nodiscard]] Image decode_png(std::string_view bytes, bool keeps_alpha = false);
[[nodiscard]] Image decode_jpeg(std::string_view bytes);

/// An image of 8-bit samples as a PNG file.
[[nodiscard]] std::string encode_png(const Image& image);

void require_within_pixel_limit(std::int64_t height, std::int64_t width);

/// Turns an image as the orientation in an EXIF block asks. A damaged block changes nothing.
[[nodiscard]] Image upright(Image image, std::string_view exif);

/// Grey from RGB by the ITU-R 601 weights, or RGB from grey.
[[nodiscard]] Image with_channels(Image image, int channels);

/// Keys' interpolation kernel with a = -1/2.
[[nodiscard]] double cubic_weight(double distance);

/// Resamples as Pillow does, with its antialiasing and its rounding after each axis, because that is what the models
/// were trained on. `filter` is nearest, bilinear, bicubic or lanczos.
[[nodiscard]] Image resize(const Image& image, std::int64_t height, std::int64_t width, std::string_view filter);

}  // namespace incompat::detail
