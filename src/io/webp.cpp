#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>
#include <utility>

#include "io/image.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

std::string exif_in_webp(const WebPDemuxer* file) {
  WebPChunkIterator found{};
  if (WebPDemuxGetChunk(file, "EXIF", 1, &found) == 0) return {};
  const std::string block(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return block.size() > 6 && block.starts_with("Exif") ? block.substr(6) : block;
}

void require_sound_webp(bool is_sound) {
  require(is_sound, "the WebP image is cut off or damaged. Save or copy it again.");
}

}  // namespace

Image decode_webp(std::string_view bytes, bool keeps_alpha) {
  const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  WebPBitstreamFeatures features{};
  require_sound_webp(WebPGetFeatures(data.bytes, data.size, &features) == VP8_STATUS_OK);
  Image image{
      .height = features.height, .width = features.width, .channels = keeps_alpha && features.has_alpha != 0 ? 4 : 3};
  require_within_pixel_limit(image.height, image.width);

  // The decoder of animations reads still images too, and gives RGBA.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(WebPAnimDecoderNew(&data, nullptr),
                                                                                   WebPAnimDecoderDelete);
  WebPAnimInfo info{};
  require_sound_webp(decoder && WebPAnimDecoderGetInfo(decoder.get(), &info) != 0 &&
                     std::cmp_equal(info.canvas_height, image.height) &&
                     std::cmp_equal(info.canvas_width, image.width));
  require(info.frame_count <= 1, "the WebP file is an animation of {} frames. Save the one that is meant on its own.",
          info.frame_count);
  std::uint8_t* pixel = nullptr;
  int time = 0;
  require_sound_webp(WebPAnimDecoderGetNext(decoder.get(), &pixel, &time) != 0);
  image.samples.reserve(static_cast<std::size_t>(image.height * image.width * image.channels));
  for (std::int64_t i = 0; i < image.height * image.width; ++i, pixel += 4) {
    image.samples.insert(image.samples.end(), pixel, pixel + image.channels);
  }
  return upright(std::move(image), exif_in_webp(WebPAnimDecoderGetDemuxer(decoder.get())));
}

}  // namespace incompat::detail
