#include "inputs/files.hpp"

#include <algorithm>
#include <map>

#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/image.hpp"
#include "io/records.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

namespace fs = std::filesystem;

/// Hidden files, the folder that macOS adds to archives, and our own result folders are not inputs.
bool is_left_out(const fs::path& path) {
  std::error_code ignored;
  return path.filename().string().starts_with('.') || path.filename() == "__MACOSX" ||
         fs::exists(path / "run.json", ignored);
}

/// Whether a link points to a folder above itself, which would make the search endless.
bool leads_back(const fs::path& link, const fs::path& top) {
  std::error_code ignored;
  for (fs::path above = link.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    if (fs::equivalent(above, link, ignored)) return true;
  }
  return fs::equivalent(top, link, ignored);
}

void add_folder(const fs::path& folder, std::vector<InputFile>& files) {
  std::vector<fs::path> found;
  const auto how = fs::directory_options::skip_permission_denied | fs::directory_options::follow_directory_symlink;
  for (auto entry = fs::recursive_directory_iterator(folder, how); entry != fs::recursive_directory_iterator();
       ++entry) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    if (is_left_out(path) || (entry->is_symlink() && leads_back(path, folder))) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored) && is_input_file(path)) {
      found.push_back(path);
    }
  }
  require(!found.empty(), "{} holds no image, .npy or .npz file. Check the path.", folder.string());
  std::ranges::sort(found);
  for (const fs::path& path : found) files.push_back({path, path.lexically_relative(folder).string()});
}

void add_list(const fs::path& list, const std::string& encoding, std::vector<InputFile>& files) {
  const std::string bytes = read_file(list, limits::kTextBytes);
  const auto lines = concerning(list.string(), [&] { return parse_lines(bytes, encoding); });
  require(!lines.empty(), "{} lists no input. Write one path on each line.", list.string());
  for (const TextRow& line : lines) {
    const fs::path written = line.cells[0];
    const fs::path beside = list.parent_path() / written;
    std::error_code ignored;
    const bool from_here = !fs::exists(beside, ignored) && fs::exists(written, ignored);
    files.push_back({from_here ? written : beside, written.filename().string()});
  }
}

}  // namespace

std::vector<InputFile> files_in(const std::vector<fs::path>& paths, const std::string& encoding) {
  std::vector<InputFile> files;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      add_folder(path, files);
    } else if (extension_of(path) == ".txt") {
      add_list(path, encoding, files);
    } else {
      files.push_back({path, path.filename().string()});
    }
  }
  std::map<fs::path, int> seen;
  std::erase_if(files, [&](const InputFile& file) { return seen[fs::absolute(file.path).lexically_normal()]++ > 0; });
  std::map<std::string, int> uses;
  for (const InputFile& file : files) ++uses[file.name];
  for (InputFile& file : files)
    file.name = as_utf8(uses[file.name] > 1 ? file.path.lexically_normal().string() : file.name);
  return files;
}

std::vector<InputFile> files_in_folder(const fs::path& folder) {
  std::vector<InputFile> files;
  add_folder(folder, files);
  return files;
}

bool is_input_file(const fs::path& path) {
  const auto others = {".npy", ".npz", ".gif", ".avif", ".heic", ".heif", ".jp2", ".jxl",
                       ".ppm", ".pgm", ".pbm", ".pnm",  ".tga",  ".exr",  ".dcm", ".jfif"};
  return is_image_file(path) || std::ranges::find(others, extension_of(path)) != others.end();
}

}  // namespace incompat::detail
