// EXIF blocks, and our handling of the libraries that decode images.
#include "io/image.hpp"
#include "fuzz.hpp"

void parse(std::string_view bytes) {
  using namespace incompat::detail;  // NOLINT(google-build-using-namespace)
  static_cast<void>(upright({.height = 1, .width = 2, .channels = 1, .samples = {0, 1}}, bytes));
  static_cast<void>(decode_image(bytes));
}
