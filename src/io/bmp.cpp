#include <turbojpeg.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "io/image.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// A BMP file, brought to the one kind that TurboJPEG reads: the header of Windows 3, and rows from the bottom up.
class PlainBmp {
 public:
  explicit PlainBmp(std::string_view given) : bytes(given) {
    require(std::ssize(bytes) >= kPlainEnd && field(kHeaderSize) >= kPlainSize &&
                field(kHeaderSize) <= std::int64_t{field(kPixelsAt)} - kHeaderSize &&
                field(kPixelsAt) <= std::ssize(bytes),
            "the BMP image is cut off, damaged or of OS/2's kind. Save it again, or as PNG.");
    width = field(kWidth);
    height = std::abs(std::int64_t{field(kHeight)});
    require(width > 0 && height > 0, "the BMP image has no pixels. Save or copy it again.");
    require_within_pixel_limit(height, width);
    is_top_down = field(kHeight) < 0;
    set(kHeight, static_cast<std::int32_t>(height));

    const int bits = field(kPlanesAndBits) / 0x10000;
    const bool has_usual_masks = bits == 32 && field(kCompression) == kByMasks && field(kPixelsAt) >= kPlainEnd + 12 &&
                                 field(kPlainEnd) == 0xFF0000 && field(kPlainEnd + 4) == 0xFF00 &&
                                 field(kPlainEnd + 8) == 0xFF;
    if (has_usual_masks) set(kCompression, 0);
    require(field(kCompression) == 0 && (bits == 8 || bits == 24 || bits == 32),
            "only uncompressed BMP images of 8, 24 or 32 bits are read, and this is not one. Save it as PNG.");
    require(height * width * (bits / 8) <= std::ssize(bytes),
            "the BMP image is cut off: {} bytes cannot hold {} × {} pixels. Save or copy it again.", bytes.size(),
            width, height);

    // Later headers only add colour profiles, which are not applied to any format.
    const std::int32_t added = field(kHeaderSize) - kPlainSize;
    bytes.erase(kPlainEnd, static_cast<std::size_t>(added));
    set(kHeaderSize, kPlainSize);
    set(kPixelsAt, field(kPixelsAt) - added);
  }

  std::string bytes;
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool is_top_down = false;

 private:
  // The offsets of the header's fields.
  static constexpr int kPixelsAt = 10;
  static constexpr int kHeaderSize = 14;
  static constexpr int kWidth = 18;
  static constexpr int kHeight = 22;
  static constexpr int kPlanesAndBits = 26;
  static constexpr int kCompression = 30;

  static constexpr int kPlainSize = 40;
  static constexpr int kPlainEnd = kHeaderSize + kPlainSize;
  static constexpr int kByMasks = 3;

  [[nodiscard]] std::int32_t field(std::size_t at) const {
    std::int32_t value = 0;
    std::memcpy(&value, &bytes[at], sizeof value);
    return value;
  }
  void set(std::size_t at, std::int32_t value) { std::memcpy(&bytes[at], &value, sizeof value); }
};

}  // namespace

Image decode_bmp(std::string_view bytes) {
  const PlainBmp plain(bytes);
  // TurboJPEG reads only from a file that has a name.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  if (!file || std::fwrite(plain.bytes.data(), plain.bytes.size(), 1, file.get()) != 1 ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write a temporary file");
  }
  int width = 0;
  int height = 0;
  int format = TJPF_UNKNOWN;
  const std::unique_ptr<unsigned char, decltype(&tjFree)> pixels(
      tjLoadImage(fmt::format("/dev/fd/{}", fileno(file.get())).c_str(), &width, 1, &height, &format,
                  plain.is_top_down ? TJFLAG_BOTTOMUP : 0),
      tjFree);
  if (!pixels) {
    refuse("the BMP image is cut off or damaged ({}). Save or copy it again.", printable(tjGetErrorStr2(nullptr)));
  }

  Image image{.height = height, .width = width, .channels = format == TJPF_GRAY ? 1 : 3};
  const unsigned char* pixel = pixels.get();
  for (std::int64_t i = 0; i < image.height * image.width; ++i, pixel += tjPixelSize[format]) {
    if (image.channels == 1) {
      image.samples.push_back(*pixel);
    } else {
      image.samples.insert(image.samples.end(),
                           {pixel[tjRedOffset[format]], pixel[tjGreenOffset[format]], pixel[tjBlueOffset[format]]});
    }
  }
  return image;
}

}  // namespace incompat::detail
