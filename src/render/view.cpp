#include "render/view.hpp"

#include <numeric>

namespace incompat::detail {
namespace {

// The most cells on a side: of a picture, of one of the slider's many, and of one that is mostly noise.
constexpr Index kFineSide = 112;
constexpr Index kSliderSide = 32;
constexpr Index kNoiseSide = 7;

constexpr std::size_t kMostBands = 6;

/// A pixel darker than this looks black.
constexpr double kBlack = 0.02;

PairView view_of_pair(const Finding& finding, const Canvas& canvas) {
  const auto picture = [&](const Vector& values, Index side) {
    return canvas.arrange(values, finding.pictures_are_noise ? kNoiseSide : side);
  };
  std::vector<std::size_t> largest(finding.bands.size());
  std::iota(largest.begin(), largest.end(), 0);
  std::ranges::stable_sort(largest, std::greater{}, [&](std::size_t i) { return finding.corrected_contributions[i]; });
  largest.resize(std::min(largest.size(), kMostBands));

  PairView view{.map = picture(finding.feature_map, kFineSide)};
  for (const std::size_t i : largest) view.bands.push_back({i, picture(finding.bands[i].picture, kFineSide)});
  for (const FrontierPoint& point : finding.frontier) {
    view.frontier.push_back(picture(finding.plain.best_attribution(point.weight), kSliderSide));
  }
  return view;
}

void add_input(const Probe& probe, const Canvas& canvas, View& view) {
  const Input& input = probe.input();
  Vector active = Vector::Zero(probe.features().count());
  active(probe.active(probe.features())).setOnes();
  if (active.minCoeff() == 0) view.active = canvas.arrange(active, kFineSide);
  if (canvas.kind() == Canvas::Kind::kRaster || canvas.kind() == Canvas::Kind::kSegments) {
    const Geometry plane(input);
    const double black = (visible_planes(input).array() < kBlack).cast<double>().mean();
    view.image = {plane.height, plane.width, canvas.picture(), black > 0.5};
    if (canvas.kind() == Canvas::Kind::kSegments) view.owners = canvas.owners(2 * kFineSide);
  } else if (probe.features().kind() == Features::Kind::kEntries) {
    if (probe.abilities().entries) view.input = canvas.arrange(input.values, kFineSide);
    if (canvas.kind() == Canvas::Kind::kBars) view.names = input.entry_names;
  }
}

}  // namespace

View view_of(const Study& study, const Probe* probe) {
  const Canvas canvas = probe != nullptr ? Canvas(probe->input(), probe->features()) : Canvas(study.result.features);
  View view{.kind = canvas.kind()};
  if (probe != nullptr) add_input(*probe, canvas, view);
  for (const AssessedPair& pair : study.measured.forms.pairs) view.pairs.push_back(view_of_pair(pair.finding, canvas));
  for (const MethodResult& method : study.result.methods)
    view.methods.push_back(canvas.arrange(method.values, kFineSide));
  for (const Takeaway& takeaway : study.result.takeaways) {
    view.takeaways.push_back(canvas.arrange(takeaway.values, kFineSide));
  }
  return view;
}

}  // namespace incompat::detail
