#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <utility>

#include "io/image.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// libpng reports errors by longjmp. `guarded` confines that to steps that own nothing, and throws instead.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : rest_(bytes),
        png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {})),
        info(png_create_info_struct(png)) {
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, this, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // our own limit has the clearer message
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  template <class Step>
  void guarded(const Step& step) {
    if (setjmp(png_jmpbuf(png)) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp): libpng's way of failing
      refuse("the PNG image is cut off or damaged ({}). Save or copy it again.", printable(message_.data()));
    }
    step();
  }

 private:
  static void on_error(png_structp png, png_const_charp text) {
    auto& message = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::strncpy(message.data(), text, message.size() - 1);
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep target, std::size_t count) {
    auto& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it ends early");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(target), count));
  }

  std::string_view rest_;
  std::array<char, 200> message_{};

 public:
  png_structp png;
  png_infop info;
};

}  // namespace

Image decode_png(std::string_view bytes, bool keeps_alpha) {
  PngReader reader(bytes);
  auto* png = reader.png;
  auto* info = reader.info;
  reader.guarded([&] { png_read_info(png, info); });
  Image image{.height = png_get_image_height(png, info), .width = png_get_image_width(png, info)};
  require_within_pixel_limit(image.height, image.width);
  require(png_get_rowbytes(png, info) * image.height / limits::kDeflateRatio <= bytes.size(),
          "the PNG image is cut off: {} bytes cannot hold {} × {} pixels. Save or copy it again.", bytes.size(),
          image.width, image.height);

  int passes = 1;
  reader.guarded([&] {
    png_set_expand(png);
    if (!keeps_alpha) png_set_strip_alpha(png);
    png_set_expand_16(png);
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
  });
  reader.guarded([&] { png_read_update_info(png, info); });
  image.channels = png_get_channels(png, info);
  const auto row_size = static_cast<std::size_t>(image.width * image.channels);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t row = 0; std::cmp_less(row, image.height); ++row) {
      if (pass == 0) image.samples.resize((row + 1) * row_size);
      reader.guarded([&] { png_read_row(png, reinterpret_cast<png_bytep>(&image.samples[row * row_size]), nullptr); });
    }
  }
  reader.guarded([&] { png_read_end(png, info); });

  image.white = 65535;
  png_bytep exif = nullptr;
  png_uint_32 exif_size = 0;
  png_get_eXIf_1(png, info, &exif_size, &exif);
  return upright(at_own_depth(std::move(image)), {reinterpret_cast<const char*>(exif), exif_size});
}

std::string encode_png(const Image& image) {
  const std::vector<std::uint8_t> samples(image.samples.begin(), image.samples.end());
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = static_cast<png_uint_32>(image.width);
  header.height = static_cast<png_uint_32>(image.height);
  header.format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0, samples.data(), 0, nullptr) == 0) {
    throw std::runtime_error(fmt::format("cannot encode a PNG image: {}", static_cast<const char*>(header.message)));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace incompat::detail
