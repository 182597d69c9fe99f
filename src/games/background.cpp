// The rows whose values removed features take in turn.
#include "games/maps.hpp"
#include "games/removal.hpp"
#include "inputs/columns.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

Background Background::read(const std::vector<InputSource>& sources) {
  Background background;
  auto rows = std::make_shared<Rows>();
  for (Index i = 0; i < std::ssize(sources); ++i) {
    const Input row = concerning("the background", [&] { return sources[i].load(); });
    if (i == 0) {
      require(row.values.size() * std::ssize(sources) <= limits::kArrayElements,
              "a background of {} rows of shape {} is past the limit of {} values. Take a sample of it.",
              sources.size(), shape_text(row.shape), limits::kArrayElements);
      rows->resize(std::ssize(sources), row.values.size());
      background = {rows, row.shape, row.entry_names};
    }
    require(row.shape == background.shape && row.values.size() == rows->cols(),
            "the background's {} has shape {}, and its {} has {}. Give them one shape, as with [[resize]].",
            sources[i].name, shape_text(row.shape), sources[0].name, shape_text(background.shape));
    require(!row.values.array().isInf().any(), "the background's {} holds infinity. Replace that value.",
            sources[i].name);
    rows->row(i) = row.values;
    if (i == 0) background.warnings = row.warnings;
    if (!row.file.empty() && (background.files.empty() || background.files.back() != row.file)) {
      background.files.push_back(row.file);
    }
  }
  return background;
}

std::shared_ptr<const Rows> Background::of(Input& input) const {
  input.warnings.insert(input.warnings.end(), warnings.begin(), warnings.end());
  std::shared_ptr<const Rows> fitted = rows;
  if (shape.size() == 1 && !names.empty() && names != input.entry_names) {
    Array table = Array::of_matrix(*rows);
    table.names = names;
    if (const auto doubt = match_columns(table, input.entry_names, "The background")) input.warnings.push_back(*doubt);
    fitted = std::make_shared<const Rows>(table.matrix());
  }
  require(shape.size() == 1 ? fitted->cols() == input.values.size() : squeezed(shape) == squeezed(input.shape),
          "the background's rows have shape {}, and the input has {}. Give rows that are like the input.",
          shape_text(shape), shape_text(input.shape));
  return fitted;
}

std::string Background::fingerprint() const {
  return fmt::format("{} rows, {:016x}", rows->rows(), hash_bytes(bytes_of(rows->data(), rows->size())));
}

}  // namespace incompat::detail
