#include "inputs/files.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/array_file.hpp"
#include "io/file.hpp"
#include "io/records.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

namespace fs = std::filesystem;

bool is_input_file(const fs::path& path) {
  return is_image_file(path) || extension_of(path) == ".npy" || extension_of(path) == ".npz";
}

bool is_other_image(const fs::path& path) {
  const auto kinds = {".webp", ".bmp", ".tif", ".tiff", ".gif", ".avif", ".heic", ".jp2", ".ppm", ".pgm", ".dcm"};
  return std::ranges::find(kinds, extension_of(path)) != kinds.end();
}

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
  std::set<fs::path> unread;
  const auto how = fs::directory_options::skip_permission_denied | fs::directory_options::follow_directory_symlink;
  for (auto entry = fs::recursive_directory_iterator(folder, how); entry != fs::recursive_directory_iterator();
       ++entry) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    if (is_left_out(path) || (entry->is_symlink() && leads_back(path, folder))) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored)) {
      if (is_input_file(path)) found.push_back(path);
      if (is_other_image(path)) unread.insert(path.lexically_relative(folder));
    }
  }
  const std::string warning =
      unread.empty()
          ? ""
          : fmt::format("{} image{} left out, such as {}: only PNG and JPEG are read. Convert them.", unread.size(),
                        unread.size() == 1 ? " is" : "s are", as_utf8(unread.begin()->string()));
  require(!found.empty(), "{} holds no PNG, JPEG, .npy or .npz file. {}", folder.string(),
          unread.empty() ? "Check the path." : warning);
  std::ranges::sort(found);
  for (const fs::path& path : found) files.push_back({path, path.lexically_relative(folder).string(), warning});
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

/// Pads each number in a name with zeros, so that names sort by their numbers.
std::string with_padded_numbers(const std::string& name) {
  constexpr std::size_t kWidth = 20;
  std::string padded;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) padded.append(kWidth - std::min(kWidth, digits), '0');
    padded += name.substr(at, std::max<std::size_t>(1, digits));
    at += std::max<std::size_t>(1, digits);
  }
  return padded;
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

std::optional<Notice> pairing_notice(const std::string& list, const std::vector<InputSource>& inputs,
                                     std::string_view remedy) {
  const auto is_no_file = [](const InputSource& input) { return input.file.empty(); };
  if (inputs.size() < 2 || std::ranges::any_of(inputs, is_no_file)) return std::nullopt;
  const auto surprise = std::ranges::adjacent_find(inputs, [](const InputSource& one, const InputSource& next) {
    return one.name < next.name && with_padded_numbers(one.name) > with_padded_numbers(next.name);
  });
  if (surprise != inputs.end()) {
    return Notice{Severity::kWarning,
                  fmt::format("{} is paired with the inputs in their order, in which {} comes before {}. {}", list,
                              surprise->name, std::next(surprise)->name, remedy)};
  }
  return Notice{.text = fmt::format("{} is paired with the inputs in their order, from {} to {}.", list,
                                    inputs.front().name, inputs.back().name)};
}

}  // namespace incompat::detail
