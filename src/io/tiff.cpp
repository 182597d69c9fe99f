#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <utility>

#include "io/image.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Opens bytes in memory, and keeps libtiff's messages off the terminal.
class TiffReader {
 public:
  explicit TiffReader(std::string_view bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostBytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_message, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_message, nullptr);
    file_.reset(TIFFClientOpenExt(
        "image", "rm", this, on_read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; }, on_seek,
        [](thandle_t) { return 0; }, [](thandle_t self) -> toff_t { return of(self).bytes_.size(); }, nullptr, nullptr,
        options.get()));
    check(file_ != nullptr);
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;
  ~TiffReader() = default;

  [[nodiscard]] TIFF* file() const { return file_.get(); }

  template <class Value = std::uint16_t>
  [[nodiscard]] Value tag(std::uint32_t name) const {
    Value value = 0;
    TIFFGetFieldDefaulted(file(), name, &value);
    return value;
  }

  void check(bool succeeded) const {
    if (succeeded) return;
    refuse("the TIFF image is cut off, damaged or of a rare kind ({}). Copy it again, or save it as PNG.",
           printable(message_.data()));
  }

  static constexpr tmsize_t kMostBytes = 8 * limits::kPixels;

 private:
  static TiffReader& of(void* self) { return *static_cast<TiffReader*>(self); }

  [[gnu::format(printf, 4, 0)]] static int on_message(TIFF* /*file*/, void* self, const char* /*module*/,
                                                      const char* format, va_list values) {
    if (self != nullptr) std::vsnprintf(of(self).message_.data(), of(self).message_.size(), format, values);
    return 1;
  }

  static tmsize_t on_read(thandle_t handle, void* target, tmsize_t count) {
    TiffReader& self = of(handle);
    if (self.at_ >= self.bytes_.size()) return 0;
    const std::size_t copied = self.bytes_.copy(static_cast<char*>(target), static_cast<std::size_t>(count), self.at_);
    self.at_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t on_seek(thandle_t handle, toff_t offset, int from) {
    TiffReader& self = of(handle);
    if (from == SEEK_CUR) offset += self.at_;
    if (from == SEEK_END) offset += self.bytes_.size();
    return self.at_ = offset;
  }

  std::string_view bytes_;
  toff_t at_ = 0;
  std::array<char, 200> message_{"its layout is not valid"};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> file_{nullptr, TIFFClose};
};

/// Moves to the file's one page. Thumbnails and the smaller levels of a pyramid are not pages.
void go_to_only_page(const TiffReader& reader) {
  std::vector<tdir_t> pages;
  for (bool has_more = true; has_more; has_more = TIFFReadDirectory(reader.file()) != 0) {
    if (reader.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) % 2 == 0) pages.push_back(TIFFCurrentDirectory(reader.file()));
  }
  require(pages.size() <= 1, "the TIFF file has {} pages. Save each on its own, or all as an array in a .npy file.",
          pages.size());
  reader.check(TIFFSetDirectory(reader.file(), pages.empty() ? 0 : pages[0]) != 0);
}

/// Reads grey or RGB samples as they are stored. libtiff's conversion would cut them to 8 bits, and multiply by alpha.
template <class Sample>
void read_tiff_samples(const TiffReader& reader, Image& image) {
  TIFF* file = reader.file();
  const bool is_tiled = TIFFIsTiled(file) != 0;
  const std::int64_t rows = reader.tag<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const std::int64_t columns = is_tiled ? reader.tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : image.width;
  const int planes = reader.tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? image.channels : 1;
  const int together = image.channels / planes;
  const tmsize_t size = is_tiled ? TIFFTileSize(file) : TIFFStripSize(file);
  reader.check(rows > 0 && columns > 0 && size > 0 && size <= TiffReader::kMostBytes);
  // The block is left unwritten, and the image grows as it is read, so that a false header takes no memory.
  const auto block = std::make_unique_for_overwrite<Sample[]>(size / sizeof(Sample) + 1);  // NOLINT(*-avoid-c-arrays)

  const auto copy_block = [&](std::int64_t top, std::int64_t left, int plane) {
    const std::int64_t height = std::min(rows, image.height - top);
    const tmsize_t read = is_tiled
                              ? TIFFReadEncodedTile(file, TIFFComputeTile(file, left, top, 0, plane), &block[0], size)
                              : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, top, plane), &block[0], size);
    reader.check(read >= height * columns * together * static_cast<std::int64_t>(sizeof(Sample)));
    image.samples.resize(static_cast<std::size_t>((top + height) * image.width * image.channels));
    for (std::int64_t y = 0; y < height; ++y) {
      for (std::int64_t x = 0; x < std::min(columns, image.width - left); ++x) {
        std::copy_n(&block[(y * columns + x) * together], together,
                    &image.samples[((top + y) * image.width + left + x) * image.channels + plane]);
      }
    }
  };
  for (std::int64_t top = 0; top < image.height; top += rows) {
    for (std::int64_t left = 0; left < image.width; left += columns) {
      for (int plane = 0; plane < planes; ++plane) copy_block(top, left, plane);
    }
  }
}

/// Has libtiff convert a palette, inks, luma and chroma, or samples of under 8 bits.
void read_tiff_converted(const TiffReader& reader, Image& image) {
  const auto count = static_cast<std::size_t>(image.height * image.width);
  const auto pixels = std::make_unique_for_overwrite<std::uint32_t[]>(count);  // NOLINT(*-avoid-c-arrays)
  // Asking for the file's own orientation leaves the rows as stored. libtiff could not make the quarter turns.
  reader.check(TIFFReadRGBAImageOriented(reader.file(), image.width, image.height, pixels.get(),
                                         reader.tag(TIFFTAG_ORIENTATION), /*stop=*/1) != 0);
  for (std::size_t i = 0; i < count; ++i) {
    for (unsigned c = 0; std::cmp_less(c, image.channels); ++c) image.samples.push_back((pixels[i] >> (8 * c)) & 0xFFU);
  }
}

/// The meaning of the first sample after the colours.
int extra_sample_of(const TiffReader& reader) {
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  TIFFGetField(reader.file(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count > 0 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
}

/// Undoes a multiplication of the colours by the last channel, and drops that unless it is kept.
void settle_alpha(Image& image, bool is_multiplied, bool keeps_alpha) {
  const auto colours = static_cast<std::size_t>(image.channels - 1);
  const auto white = static_cast<unsigned>(image.white);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < image.samples.size(); i += colours + 1) {
    const std::uint16_t alpha = image.samples[i + colours];
    for (std::size_t c = 0; c < colours; ++c) {
      const unsigned sample = image.samples[i + c];
      image.samples[kept++] = is_multiplied && alpha > 0 ? std::min(white, sample * white / alpha) : sample;
    }
    if (keeps_alpha) image.samples[kept++] = alpha;
  }
  image.samples.resize(kept);
  if (!keeps_alpha) --image.channels;
}

}  // namespace

Image decode_tiff(std::string_view bytes, bool keeps_alpha) {
  TiffReader reader(bytes);  // NOLINT(misc-const-correctness): libtiff changes it through its callbacks
  go_to_only_page(reader);
  Image image{.height = reader.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
              .width = reader.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH)};
  reader.check(image.height > 0 && image.width > 0 && reader.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH) <= 1);
  require_within_pixel_limit(image.height, image.width);
  const int bits = reader.tag(TIFFTAG_BITSPERSAMPLE);
  require(
      reader.tag(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT && bits <= 16,
      "the TIFF image holds floats, signed numbers or over 16 bits, which have no set range. Save it as an array in "
      "a .npy file, in the model's input space.");

  const int kind = reader.tag(TIFFTAG_PHOTOMETRIC);
  const int samples = reader.tag(TIFFTAG_SAMPLESPERPIXEL);
  const bool is_grey = kind == PHOTOMETRIC_MINISBLACK || kind == PHOTOMETRIC_MINISWHITE;
  const bool is_direct = is_grey || kind == PHOTOMETRIC_RGB;
  const int extra = extra_sample_of(reader);
  image.channels = is_grey ? 1 : 3;
  const bool has_alpha = samples == image.channels + 1 && (!is_grey || extra != EXTRASAMPLE_UNSPECIFIED);
  require(!is_direct || samples == image.channels || has_alpha,
          "the TIFF image has {} bands, and is neither grey nor RGB. Save it as an array in a .npy file.", samples);

  if (!is_direct || (bits != 8 && bits != 16)) {
    read_tiff_converted(reader, image);
    return turned_upright(std::move(image), reader.tag(TIFFTAG_ORIENTATION));
  }
  image.channels = samples;
  image.white = bits == 8 ? 255 : 65535;
  (bits == 8 ? read_tiff_samples<std::uint8_t> : read_tiff_samples<std::uint16_t>)(reader, image);
  for (std::size_t i = 0; kind == PHOTOMETRIC_MINISWHITE && i < image.samples.size(); i += image.channels) {
    image.samples[i] = image.white - image.samples[i];
  }
  if (has_alpha) {
    settle_alpha(image, extra == EXTRASAMPLE_ASSOCALPHA, keeps_alpha && extra != EXTRASAMPLE_UNSPECIFIED);
  }
  return turned_upright(at_own_depth(std::move(image)), reader.tag(TIFFTAG_ORIENTATION));
}

}  // namespace incompat::detail
