#include "fuzz.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    parse({reinterpret_cast<const char*>(data), size});
  } catch (const incompat::InvalidInput&) {
    return 0;
  }
  return 0;
}
