#include "render/columns.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr std::size_t kTerminalWidth = 100;

/// Counts characters, so UTF-8's continuation bytes are left out.
std::size_t length_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace

std::string wrapped(const std::string& text, std::size_t indent) {
  if (text.empty()) return "";
  std::string result;
  std::size_t column = 0;
  for (const std::string& piece : split(printable(text), ' ')) {
    if (column > 0 && column + 1 + length_of(piece) > kTerminalWidth) {
      result += '\n';
      column = 0;
    }
    const std::size_t gap = column == 0 ? indent : 1;
    result.append(gap, ' ').append(piece);
    column += gap + length_of(piece);
  }
  return result + '\n';
}

std::string table(TableRows rows, std::size_t labels) {
  std::vector<std::size_t> widths(rows[0].size());
  for (auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], length_of(row[i]));
    }
  }
  std::string text;
  for (std::size_t first = labels, end = 0; first < widths.size(); first = end) {
    std::size_t width = 0;
    for (end = 0; end < widths.size(); ++end) {
      if (end < labels || end >= first) width += 2 + widths[end];
      if (end > first && width > kTerminalWidth) break;
    }
    if (first > labels) text += '\n';
    for (const auto& row : rows) {
      for (std::size_t i = 0; i < end; ++i) {
        const std::string padding(widths[i] - length_of(row[i]), ' ');
        if (i < labels || i >= first) text += "  " + (i < labels ? row[i] + padding : padding + row[i]);
      }
      text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
  }
  return text;
}

}  // namespace incompat::detail
