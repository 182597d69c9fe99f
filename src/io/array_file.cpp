#include "io/array_file.hpp"

#include "io/file.hpp"
#include "io/table.hpp"
#include "io/zip.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

namespace fs = std::filesystem;

bool is_table_file(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".csv" || extension == ".tsv" || extension == ".tab";
}

Array read_array(const fs::path& path, const std::string& encoding) {
  if (is_table_file(path) || extension_of(path) == ".txt") {
    Table table = read_table(path, {.encoding = encoding});
    Array array = Array::of_matrix(table.values);
    array.names = std::move(table.names);
    return array;
  }
  if (extension_of(path) != ".npz") return read_npy(path);
  const std::string bytes = read_file(path);
  return concerning(path.string(), [&] {
    const ZipReader archive(bytes);
    const auto names = archive.array_names();
    require(names.size() == 1, "it holds {} arrays ({}). Save the one that is meant on its own.", names.size(),
            printable(fmt::format("{}", fmt::join(names, ", "))));
    return archive.array(names[0]);
  });
}

}  // namespace incompat::detail
