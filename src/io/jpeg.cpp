#include <array>
#include <csetjmp>
#include <cstdio>
#include <utility>

// These two need <cstdio> before them, and come in this order.
#include <jpeglib.h>

#include <jerror.h>

#include "io/image.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// libjpeg reports errors by longjmp. `guarded` confines that to steps that own nothing, and throws instead.
class JpegReader {
 public:
  JpegReader() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    guarded([&] { jpeg_create_decompress(&state); });
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&state); }

  template <class Step>
  void guarded(const Step& step) {
    if (setjmp(jump_) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp): libjpeg's way of failing
      refuse("the JPEG image is cut off or damaged ({}). Save or copy it again.", printable(message_.data()));
    }
    step();
  }

  jpeg_decompress_struct state{};

 private:
  static void on_error(j_common_ptr state) {
    auto* self = static_cast<JpegReader*>(state->client_data);
    state->err->format_message(state, self->message_.data());
    std::longjmp(self->jump_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  /// libjpeg only warns when data run out, and fills the rest with grey.
  static void on_message(j_common_ptr state, int /*level*/) {
    if (state->err->msg_code == JWRN_JPEG_EOF || state->err->msg_code == JWRN_HIT_MARKER) on_error(state);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf jump_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

std::string exif_of(const jpeg_decompress_struct& state) {
  for (const auto* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.size() > 6 && data.starts_with("Exif")) return std::string(data.substr(6));
  }
  return {};
}

}  // namespace

Image decode_jpeg(std::string_view bytes) {
  JpegReader reader;
  auto& state = reader.state;
  reader.guarded([&] {
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&state, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&state, TRUE);
  });
  Image image{.height = state.image_height, .width = state.image_width, .channels = state.num_components == 1 ? 1 : 3};
  require_within_pixel_limit(image.height, image.width);
  // Each block of 64 pixels takes at least one bit.
  require(std::cmp_less_equal(image.height * image.width / 512, bytes.size()),
          "the JPEG image is cut off: {} bytes cannot hold {} × {} pixels. Save or copy it again.", bytes.size(),
          image.width, image.height);
  const std::string exif = exif_of(state);

  reader.guarded([&] { jpeg_start_decompress(&state); });
  const bool inks = state.out_color_space == JCS_CMYK;
  require(inks || state.output_components == image.channels, "the JPEG image has {} channels. Save it as grey or RGB.",
          state.output_components);
  std::vector<JSAMPLE> row(static_cast<std::size_t>(image.width * state.output_components));
  while (state.output_scanline < state.output_height) {
    JSAMPROW target = row.data();
    reader.guarded([&] { jpeg_read_scanlines(&state, &target, 1); });
    if (!inks) {
      image.samples.insert(image.samples.end(), row.begin(), row.end());
      continue;
    }
    // CMYK files store their inks inverted, so a sample is the light that is left.
    for (std::size_t i = 0; i < row.size(); i += 4) {
      for (std::size_t k = 0; k < 3; ++k) image.samples.push_back((row[i + k] * row[i + 3] + 127) / 255);
    }
  }
  return upright(std::move(image), exif);
}

}  // namespace incompat::detail
