#include <set>

#include "io/file.hpp"
#include "io/image.hpp"
#include "io/npy.hpp"
#include "io/table.hpp"
#include "io/zip.hpp"
#include "support.hpp"

namespace incompat::test {
namespace {

std::string npy_of(const std::string& header, const std::string& data) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size() + 1) + '\0' + header + '\n' + data;
}

/// Reads the bytes cut off and with single bytes changed. Each must be read or refused, and most cuts refused.
void check_damage(const std::string& bytes, const std::function<void(const std::string&)>& read) {
  const auto is_refused = [&](const std::string& damaged) {
    try {
      read(damaged);
      return false;
    } catch (const InvalidInput&) {
      return true;
    }
  };
  Random random(60, 0);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] = static_cast<char>(random.below(256));
    CHECK_NOTHROW(is_refused(changed));
    if (2 * at < bytes.size()) CHECK(is_refused(bytes.substr(0, at)));
  }
}

}  // namespace

TEST_CASE("an array is read in either byte order and either memory order") {
  const Array array = detail::decode_npy(npy_of("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }",
                                                std::string("\x00\x01\x01\x00\xff\xff\x00\x04", 8)));
  CHECK(distance(array.matrix(), Matrix{{1, -1}, {256, 4}}) == 0);
  CHECK(detail::decode_npy(npy_of("{'descr': '<f2', 'fortran_order': False, 'shape': (), }", "\x48\xc2")).values[0] ==
        -3.140625);
}

TEST_CASE("an array that is no array of numbers, or claims more than it holds, is refused") {
  CHECK_REFUSED(detail::decode_npy(npy_of("{'descr': '|O', 'fortran_order': False, 'shape': (1,), }", "12345678")),
                "object");
  for (const std::string shape : {"(3,)", "(100000, 100000)", "(4611686018427387904, 4)", "(-1,)"}) {
    CHECK_THROWS_AS(static_cast<void>(detail::decode_npy(
                        npy_of("{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + ", }", "12345678"))),
                    InvalidInput);
  }
}

TEST_CASE("damaged arrays, archives and images never crash their readers") {
  const std::string array = detail::encode_npy({{2, 3}, Vector::LinSpaced(6, 0, 1)});
  check_damage(array, [](const std::string& bytes) { static_cast<void>(detail::decode_npy(bytes)); });
  check_damage(detail::encode_zip({{"a.npy", array}}),
               [](const std::string& bytes) { static_cast<void>(detail::ZipReader(bytes).array("a")); });
  check_damage(detail::encode_png({.height = 2, .width = 2, .channels = 1, .samples = {0, 80, 160, 255}}),
               [](const std::string& bytes) { static_cast<void>(detail::decode_image(bytes)); });
}

TEST_CASE("a table gives the same numbers however it was saved") {
  for (const std::string text :
       {"a,b\n1.5,-2\n3,4.25\n", "\xef\xbb\xbf\"a\",\"b\"\r\n1.5,-2\r\n\r\n3,4.25", "a;b\n1,5;-2\n;\n3;4,25\n",
        "a\tb\n1.5\t-2\n3\t4.25\n\n", "Results of May\n\na,b\n1.5, -2\n3, 425e-2\n"}) {
    CAPTURE(text);
    const detail::Table table = detail::parse_table(text);
    CHECK(table.names == std::vector<std::string>{"a", "b"});
    CHECK(distance(table.values, Matrix{{1.5, -2}, {3, 4.25}}) == 0);
  }
}

TEST_CASE("a label column is left out, and a missing value is named by row and column") {
  CHECK(distance(detail::parse_table("a,kind,b\n1,cat,2\n", {{"kind"}, ""}).values, Matrix{{1, 2}}) == 0);
  CHECK_REFUSED(detail::parse_table("age,mass\n1,2\n3,\n"), "row 3");
  CHECK_REFUSED(detail::parse_table("age,mass\n1,2\n3,NA\n"), "mass");
}

TEST_CASE("a file is replaced whole or not at all") {
  const Scratch scratch;
  detail::write_file(scratch.path / "file", "old");
  detail::Draft(scratch.path / "file").append("new, and never committed");
  CHECK(detail::read_file(scratch.path / "file") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.path), {}) == 1);
}

TEST_CASE("different names give different file names that stay in their folder") {
  std::set<std::string> seen;
  for (const std::string& name : std::vector<std::string>{"a/b", "a_b", "a%2Fb", "..", ".", "../x",
                                                          std::string(300, 'x'), std::string(301, 'x')}) {
    const std::string file = detail::file_name_for(name);
    CHECK(seen.insert(file).second);
    CHECK((file.find('/') == std::string::npos && file != ".." && file != "." && file.size() < 250));
  }
}

}  // namespace incompat::test
