#include "render/view.hpp"

#include <numeric>

#include "analysis/split.hpp"
#include "support/limits.hpp"

namespace incompat::detail {
namespace {

// The most cells on a picture's side. The frontier's slider has many pictures, so those are coarser, and so is a
// picture that is mostly noise, where pooling reduces the noise.
constexpr Index kFineSide = 112;
constexpr Index kSliderSide = 32;
constexpr Index kNoiseSide = 7;

constexpr std::size_t kMostBands = 6;

/// A pixel darker than this looks black.
constexpr double kBlack = 0.02;

/// The map and the largest bands. `Conflict` is a PairResult or a ConflictMap.
template <class Conflict>
PairView view_of_conflict(const Conflict& conflict, const Canvas& canvas) {
  const Index side = conflict.pictures_are_noise ? kNoiseSide : kFineSide;
  std::vector<std::size_t> largest(conflict.bands.size());
  std::iota(largest.begin(), largest.end(), 0);
  std::erase_if(largest, [&](std::size_t i) { return conflict.bands[i].picture.size() == 0; });
  std::ranges::stable_sort(largest, std::greater{},
                           [&](std::size_t i) { return conflict.bands[i].corrected_contribution; });
  largest.resize(std::min(largest.size(), kMostBands));

  PairView view{.map = canvas.arrange(conflict.feature_map, side)};
  for (const std::size_t i : largest) view.bands.push_back({i, canvas.arrange(conflict.bands[i].picture, side)});
  return view;
}

PairView view_of_pair(const PairResult& pair, const Finding& finding, const FormSet& forms, const Canvas& canvas) {
  PairView view = view_of_conflict(pair, canvas);
  std::vector<Weights> weights;
  for (const FrontierPoint& point : finding.frontier) weights.push_back({point.weight, 1 - point.weight});
  // Solving for all weights at once is quicker, but takes too much memory with many features.
  const std::size_t at_once = forms.features <= limits::kDenseFeatures ? weights.size() : 1;
  for (std::size_t first = 0; first < weights.size(); first += at_once) {
    const Matrix best = finding.plain.split().attributions(std::span(weights).subspan(first, at_once));
    for (const auto& one : best.colwise()) {
      view.frontier.push_back(canvas.arrange(forms.completed(one), pair.pictures_are_noise ? kNoiseSide : kSliderSide));
    }
  }
  return view;
}

PairView view_of_tradeoff(const Tradeoff& tradeoff, const Canvas& canvas) {
  PairView view = tradeoff.conflict ? view_of_conflict(*tradeoff.conflict, canvas) : PairView{};
  if (tradeoff.attribution.size() > 0) view.frontier.push_back(canvas.arrange(tradeoff.attribution, kFineSide));
  return view;
}

void add_input(const Probe& probe, const Canvas& canvas, View& view) {
  const Input& input = probe.input();
  Vector active = Vector::Zero(probe.features().count());
  active(probe.active(probe.features())).setOnes();
  if (active.minCoeff() == 0) view.active = canvas.arrange(active, kFineSide);
  if (canvas.kind() == Canvas::Kind::kRaster || canvas.kind() == Canvas::Kind::kSegments) {
    const double black = (visible_planes(input).array() < kBlack).cast<double>().mean();
    view.image = {canvas.height(), canvas.width(), canvas.picture(), black > 0.5};
    view.slices = canvas.slices();
    if (canvas.kind() == Canvas::Kind::kSegments) view.owners = canvas.owners(2 * kFineSide);
  } else if (canvas.kind() == Canvas::Kind::kSeries) {
    view.input = canvas.signals(4 * kFineSide);
    view.names = names_of_channels(input);
    view.steps = canvas.width();
  } else {
    if (canvas.kind() != Canvas::Kind::kLines) view.names = probe.game().feature_names();
    if (probe.features().kind() != Features::Kind::kEntries || !probe.abilities().entries) return;
    if (canvas.kind() == Canvas::Kind::kBars) view.shown = input.shown;
    if (view.shown.empty())
      view.input = canvas.arrange(input.values.array().isNaN().select(0, input.values), kFineSide);
  }
}

}  // namespace

View view_of(const Study& study, const Probe* probe) {
  const Canvas canvas = probe != nullptr ? Canvas(probe->input(), probe->features()) : Canvas(study.result.features);
  const FormSet& forms = study.measured.forms;
  View view{.kind = canvas.kind()};
  if (probe != nullptr) add_input(*probe, canvas, view);
  for (std::size_t i = 0; i < study.result.pairs.size(); ++i) {
    view.pairs.push_back(view_of_pair(study.result.pairs[i], forms.pairs[i].finding, forms, canvas));
  }
  for (const Ceiling& ceiling : study.result.ceilings) {
    view.ceilings.push_back(ceiling.attribution.size() > 0 ? canvas.arrange(ceiling.attribution, kFineSide) : Rows());
  }
  for (const Tradeoff& tradeoff : study.result.tradeoffs) view.tradeoffs.push_back(view_of_tradeoff(tradeoff, canvas));
  for (const MethodResult& method : study.result.methods)
    view.methods.push_back(canvas.arrange(method.values, kFineSide));
  for (const Takeaway& takeaway : study.result.takeaways) {
    view.takeaways.push_back(canvas.arrange(takeaway.values, kFineSide));
  }
  return view;
}

}  // namespace incompat::detail
