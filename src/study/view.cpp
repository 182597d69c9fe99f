// The pictures of one input, at the size that a page can show. They are kept apart from report.json.
#include <numeric>

#include "model/canvas.hpp"
#include "study/case.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

constexpr Index kFineSide = 112;
constexpr Index kSliderSide = 32;
constexpr Index kNoiseSide = 7;
constexpr std::size_t kMostBands = 6;

/// Floats relative to the largest, so that no value is out of their range.
Json packed(const Rows& values) {
  const double scale = values.cwiseAbs().maxCoeff();
  const Eigen::VectorXf floats = (values.reshaped<Eigen::RowMajor>() / (scale > 0 ? scale : 1)).cast<float>();
  return {{"rows", values.rows()},
          {"columns", values.cols()},
          {"scale", scale},
          {"floats", base64(bytes_of(floats.data(), floats.size()))}};
}

Json view_of_pair(const Finding& finding, const Canvas& canvas) {
  const auto picture = [&](const Vector& values, Index side) {
    return packed(canvas.arrange(values, finding.pictures_are_noise ? kNoiseSide : side));
  };
  std::vector<std::size_t> largest(finding.bands.size());
  std::iota(largest.begin(), largest.end(), 0);
  std::ranges::stable_sort(largest, std::greater{}, [&](std::size_t i) { return finding.corrected_contributions[i]; });
  largest.resize(std::min(largest.size(), kMostBands));
  Json bands = Json::array();
  Json frontier = Json::array();
  for (const std::size_t i : largest)
    bands.push_back({{"band", i}, {"picture", picture(finding.bands[i].picture, kFineSide)}});
  for (const FrontierPoint& point : finding.frontier) {
    frontier.push_back(picture(finding.plain.best_attribution(point.weight), kSliderSide));
  }
  return {{"map", picture(finding.feature_map, kFineSide)}, {"bands", bands}, {"frontier", frontier}};
}

void add_input(const Probe& probe, const Canvas& canvas, Json& view) {
  const Input& input = probe.input();
  const bool are_entries = probe.features().kind() == Features::Kind::kEntries;
  Vector active = Vector::Zero(probe.features().count());
  active(probe.active(probe.features())).setOnes();
  if (active.minCoeff() == 0) view["active"] = packed(canvas.arrange(active, kFineSide));
  if (canvas.kind() == Canvas::Kind::kRaster || canvas.kind() == Canvas::Kind::kSegments) {
    const Geometry plane(input);
    view["image"] = {{"height", plane.height}, {"width", plane.width}, {"png", base64(canvas.picture())}};
    view["image"]["mostly_black"] = (visible_planes(input).array() < 0.02).cast<double>().mean() > 0.5;
    if (canvas.kind() == Canvas::Kind::kSegments) view["owners"] = packed(canvas.owners(2 * kFineSide));
  } else if (are_entries) {
    view["input"] = packed(canvas.arrange(input.values, kFineSide));
    if (!input.entry_names.empty() && canvas.kind() == Canvas::Kind::kBars) view["names"] = input.entry_names;
  }
}

}  // namespace

Json view_of(const Case& study, const std::vector<Takeaway>& takeaways) {
  constexpr std::array kKinds{"raster", "segments", "lines", "bars"};
  const Canvas canvas =
      study.probe != nullptr ? Canvas(study.probe->input(), study.probe->features()) : Canvas(study.features);
  Json view{{"format", 1}, {"kind", kKinds.at(static_cast<std::size_t>(canvas.kind()))}};
  if (study.probe != nullptr) add_input(*study.probe, canvas, view);
  for (const char* key : {"pairs", "methods", "takeaways"}) view[key] = Json::array();
  for (const PairCase& pair : study.pairs) view["pairs"].push_back(view_of_pair(pair.finding, canvas));
  for (const MethodCase& method : study.methods) {
    view["methods"].push_back(packed(canvas.arrange(method.attribution.values, kFineSide)));
  }
  for (const Takeaway& takeaway : takeaways)
    view["takeaways"].push_back(packed(canvas.arrange(takeaway.attribution, kFineSide)));
  return view;
}

}  // namespace incompat::detail
