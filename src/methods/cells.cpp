#include "methods/cells.hpp"

#include "games/removal.hpp"
#include "inputs/geometry.hpp"
#include "methods/pooling.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

Cells::Cells(const Probe& probe, const Options& options) : probe_(&probe) {
  const Features::Kind kind = probe.features().kind();
  if (!options.is("segments", "off")) {
    own_ = Features::segments(probe.input(), options.count("segments"));
  } else if (!options.is("grid", "auto")) {
    own_ = Features::grid(probe.input(), options.grid("grid"));
  } else if (kind == Features::Kind::kPixels ||
             (kind == Features::Kind::kEntries && Geometry(probe.input()).is_image)) {
    own_ = Features::grid(probe.input(), kUsualGrid);
  }
}

std::vector<Option> Cells::options(std::vector<Option> more) {
  more.push_back(
      text_option("grid", "auto", "N or RxC cells; auto is the run's features, or 7 for pixels", Option::Type::kGrid));
  more.push_back(count_option("segments", "off", "about this many SLIC segments in place of a grid"));
  return more;
}

Attribution Cells::attribution(const Vector& of_cells) const {
  Array raw{features().shape(), of_cells};
  if (!own_) return {of_cells, std::move(raw)};
  return {regrouped(of_cells, *own_, probe_->features()), std::move(raw)};
}

Matrix Cells::centres() const {
  const Geometry geometry(probe_->input());
  Matrix of_entries(geometry.entries(), 2);
  for (Index entry = 0; entry < of_entries.rows(); ++entry) {
    const auto [row, column] = std::ldiv(geometry.pixel_of(entry), geometry.width);
    of_entries.row(entry) << (static_cast<double>(row) + 0.5) / static_cast<double>(geometry.height),
        (static_cast<double>(column) + 0.5) / static_cast<double>(geometry.width);
  }
  Matrix result(count(), 2);
  result << features().mean(of_entries.col(0)), features().mean(of_entries.col(1));
  return result;
}

Rows masks_from_file(const Probe& probe, const std::string& path, const Cells& cells) {
  const Array array = read_array(path, probe.options().encoding);
  require(array.shape.size() >= 2 && array.shape[0] >= 2 && array.values.size() == array.shape[0] * cells.count(),
          "{} has shape {}. It must list two or more masks of {} cells.", path, shape_text(array.shape), cells.count());
  require((array.values.array() >= 0 && array.values.array() <= 1).all(), "{} must hold values from 0 to 1.", path);
  return Eigen::Map<const Rows>(array.values.data(), array.shape[0], cells.count());
}

}  // namespace incompat::detail
