# Writes OUTPUT, a source file that defines `std::string_view incompat::embedded::NAME()` as the bytes of the INPUTS.
set(hex "")
foreach(input IN LISTS INPUTS)
  file(READ "${input}" part HEX)
  string(APPEND hex "${part}")
endforeach()
string(LENGTH "${hex}" digits)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE "${OUTPUT}" "#include <string_view>
namespace incompat::embedded {
std::string_view ${NAME}() { return {\"${escaped}\", ${digits} / 2}; }
}
")
