// The .npy header and its data.
#include "io/npy.hpp"
#include "fuzz.hpp"

void parse(std::string_view bytes) {
  using namespace incompat::detail;  // NOLINT(google-build-using-namespace)
  static_cast<void>(decode_npy(bytes));
}
