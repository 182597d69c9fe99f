// Zip archives, JSON arrays, and the forms in them.
#include "forms/sample.hpp"
#include "fuzz.hpp"

void parse(std::string_view bytes) {
  using namespace incompat::detail;  // NOLINT(google-build-using-namespace)
  static_cast<void>(decode_form(bytes));
}
