// Encodings, lists, tables, and the options of a method.
#include "fuzz.hpp"
#include "incompat/metrics/registry.hpp"
#include "io/records.hpp"
#include "io/table.hpp"

void parse(std::string_view bytes) {
  using namespace incompat::detail;  // NOLINT(google-build-using-namespace)
  if (bytes.starts_with("hsic")) {
    static_cast<void>(incompat::Registry().method(std::string(bytes)));
  } else {
    static_cast<void>(parse_lines(bytes, bytes.starts_with("\xFF\xFE") ? "utf-16" : ""));
    static_cast<void>(parse_table(bytes, bytes.size() % 4 == 0 ? TableOptions{{"1"}, "comma"} : TableOptions{}));
  }
}
