#include "io/records.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "io/encoding.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

/// Splits text into rows and cells, with the quoting of RFC 4180.
class Splitter {
 public:
  Splitter(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  std::vector<TextRow> records(std::size_t most = std::numeric_limits<std::size_t>::max()) {
    std::vector<TextRow> result;
    for (; !rest_.empty() && result.size() < most; ++line_) {
      TextRow record{.line = line_};
      do {
        record.cells.push_back(cell());
      } while (take_separator());
      const bool blank = std::ranges::all_of(record.cells, &std::string::empty);
      if (!blank && !is_comment(record)) result.push_back(std::move(record));
    }
    return result;
  }

 private:
  /// NumPy's savetxt puts "# " before its header, so a marked line with several filled cells is kept as one.
  static bool is_comment(TextRow& record) {
    std::string& first = record.cells.front();
    if (!first.starts_with("# ") && (!first.starts_with('#') || record.cells.size() > 1)) return false;
    if (record.cells.size() == 1 || parse_number(first.substr(1))) return true;
    first = std::string(trim(first.substr(1)));
    return false;
  }

  std::string cell() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    std::string text;
    if (rest_.starts_with('"')) {
      // Each round reads up to the next quote. A doubled quote stands for one, and the cell goes on.
      for (std::size_t end = rest_.find('"', 1); end != std::string_view::npos; end = rest_.find('"', 1)) {
        text += rest_.substr(1, end - 1);
        rest_.remove_prefix(end + 1);
        if (!rest_.starts_with('"')) break;
        text += '"';
      }
      line_ += static_cast<std::size_t>(std::ranges::count(text, '\n'));
    }
    const std::size_t end = std::min(rest_.find_first_of(std::string{separator_, '\n'}), rest_.size());
    text += rest_.substr(0, end);
    rest_.remove_prefix(end);
    return std::string(trim(text));
  }

  bool take_separator() {
    if (rest_.empty()) return false;
    const bool more = rest_.front() != '\n';
    rest_.remove_prefix(1);
    return more;
  }

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
};

/// How many of the first rows this separator splits into the same number of cells, if that is more than one.
std::size_t rows_of_equal_width(std::string_view text, char separator) {
  std::map<std::size_t, std::size_t> rows_by_width;
  std::size_t best = 0;
  for (const TextRow& record : Splitter(text, separator).records(200)) {
    if (record.cells.size() > 1) best = std::max(best, ++rows_by_width[record.cells.size()]);
  }
  return best;
}

char separator_of(std::string_view text) {
  if (text.starts_with("sep=") && text.size() > 4) return text[4];  // as Excel writes it
  // The comma is tried last and must win clearly, since decimal commas make it look like a separator.
  char best = ',';
  std::size_t most = 0;
  for (const char separator : {'\t', ';', '|', ','}) {
    const std::size_t rows = rows_of_equal_width(text, separator);
    if (rows > most + (separator == ',' && most > 1 ? 1 : 0)) {
      best = separator;
      most = rows;
    }
  }
  return most == 0 && rows_of_equal_width(text, ' ') > 1 ? ' ' : best;
}

std::string decode_sheet(std::string_view bytes, const std::string& encoding) {
  require(!bytes.starts_with("PK\x03\x04") && !bytes.starts_with("\xD0\xCF"), "this is a workbook. Save it as CSV.");
  return decode_text(bytes, encoding);
}

}  // namespace

Records parse_records(std::string_view bytes, const std::string& encoding) {
  const std::string text = decode_sheet(bytes, encoding);
  const char separator = separator_of(text);
  Records records{.separator = separator, .rows = Splitter(text, separator).records()};
  if (text.starts_with("sep=") && !records.rows.empty()) records.rows.erase(records.rows.begin());
  return records;
}

std::vector<TextRow> parse_lines(std::string_view bytes, const std::string& encoding) {
  return Splitter(decode_sheet(bytes, encoding), '\n').records();
}

}  // namespace incompat::detail
