// What several methods share.
#include "methods/common.hpp"
#include "games/removal.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

double filter_weight(double distance, std::string_view filter) {
  if (filter == "bilinear") return std::max(0.0, 1 - std::abs(distance));
  return cubic_weight(distance);
}

}  // namespace

double work_of_samples(const Probe& /*probe*/, const Options& options) { return options.number("samples"); }

Option seed_option() {
  Option option = count_option("seed", 0, "another number gives independent draws", 0);
  option.quoted = Option::Quoted::kIfChanged;
  return option;
}

std::uint64_t stream_for(const Probe& probe, const Options& options) {
  return probe.stream(fmt::format("{}/{}", options.name(), options.count("seed")));
}

InputFill noisy_inputs(const Probe& probe, std::uint64_t stream, Vector sigmas) {
  return [&input = probe.input().values, stream, sigmas = std::move(sigmas)](Index draw,
                                                                             Eigen::Ref<Eigen::RowVectorXd> row) {
    row = input + sigmas.cwiseProduct(Random(stream, draw).normals(input.size()));
  };
}

Attribution summed(const Probe& probe, Vector of_entries) {
  Vector values = probe.features().sum(of_entries);
  return {std::move(values), {probe.input().shape, std::move(of_entries)}};
}

Attribution averaged(const Probe& probe, Vector of_entries) {
  Attribution result = summed(probe, std::move(of_entries));
  result.values.array() /= probe.features().sizes().array();
  return result;
}

Attribution averaged_pixels(const Probe& probe, const Rows& plane) {
  Array raw = Array::of_matrix(plane);
  return {probe.features().mean(Geometry(probe.input()).to_entries(raw.values)), std::move(raw)};
}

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
  return {probe_->features().sum(own_->to_entries(of_cells.cwiseQuotient(own_->sizes()))), std::move(raw)};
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

Rows masks_from_file(const std::string& path, const Cells& cells) {
  const Array array = read_array(path);
  require(array.shape.size() >= 2 && array.shape[0] >= 2 && array.values.size() == array.shape[0] * cells.count(),
          "{} has shape {}. It must list two or more masks of {} cells.", path, shape_text(array.shape), cells.count());
  require((array.values.array() >= 0 && array.values.array() <= 1).all(), "{} must hold values from 0 to 1.", path);
  return Eigen::Map<const Rows>(array.values.data(), array.shape[0], cells.count());
}

Matrix upsampling(Index from, Index to, std::string_view filter) {
  Matrix weights = Matrix::Zero(to, from);
  for (Index i = 0; i < to; ++i) {
    const double position = (static_cast<double>(i) + 0.5) * static_cast<double>(from) / static_cast<double>(to);
    if (filter == "nearest") {
      weights(i, static_cast<Index>(position)) = 1;
      continue;
    }
    for (Index j = 0; j < from; ++j) weights(i, j) = filter_weight(position - 0.5 - static_cast<double>(j), filter);
    weights.row(i) /= weights.row(i).sum();
  }
  return weights;
}

}  // namespace incompat::detail
