#include "render/view.hpp"

#include <numeric>

#include "analysis/split.hpp"
#include "render/findings.hpp"
#include "support/limits.hpp"
#include "support/ranks.hpp"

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

/// Returns y and x of the middle of a feature or a cell, or nothing if the picture does not show it.
std::vector<double> middle_of_unit(Index unit, const Decomposition& cells, Index features, const Canvas& canvas) {
  const auto fraction = [](Index place, Index count) {
    return (static_cast<double>(place) + 0.5) / static_cast<double>(count);
  };
  if (const Shape& grid = cells.grid; !grid.empty())
    return {fraction(unit / grid[1], grid[0]), fraction(unit % grid[1], grid[1])};
  const Vector members = cells.cells > 0 ? Vector((cells.cell_of.array() == static_cast<double>(unit)).cast<double>())
                                         : Vector(Vector::Unit(features, unit));
  const Rows covered =
      canvas.kind() == Canvas::Kind::kSegments
          ? Rows(canvas.owners(2 * kFineSide).unaryExpr([&](double owner) { return members[std::lround(owner)]; }))
          : canvas.arrange(members, kFineSide);
  std::vector<Eigen::Vector2d> places;
  Eigen::Vector2d sum = Eigen::Vector2d::Zero();
  for (Index y = 0; y < covered.rows(); ++y) {
    for (Index x = 0; x < covered.cols(); ++x) {
      if (covered(y, x) > 0) sum += places.emplace_back(fraction(y, covered.rows()), fraction(x, covered.cols()));
    }
  }
  if (places.empty()) return {};
  // A bent segment does not hold its own centre, so the nearest place that it does hold is taken.
  const Eigen::Vector2d centre = sum / static_cast<double>(places.size());
  const Eigen::Vector2d nearest =
      *std::ranges::min_element(places, {}, [&](const Eigen::Vector2d& at) { return (at - centre).norm(); });
  return {nearest[0], nearest[1]};
}

/// `Pair` is a PairResult or a Tradeoff. Words and columns need no places, since the page lays them out.
template <class Pair>
void add_cause_ends(const Pair& pair, Index features, const Canvas& canvas, PairView& view) {
  using enum Canvas::Kind;
  if (!pair.decomposition || (canvas.kind() != kRaster && canvas.kind() != kSegments && canvas.kind() != kSeries))
    return;
  for (const Cause& cause : leading_causes(pair.causes)) {
    const std::vector<double> one = middle_of_unit(cause.features[0], *pair.decomposition, features, canvas);
    const std::vector<double> other = middle_of_unit(cause.features[1], *pair.decomposition, features, canvas);
    std::vector<double>& ends = view.causes.emplace_back();
    if (!one.empty() && !other.empty()) ends = {one[0], one[1], other[0], other[1]};
  }
}

/// A sum of ranks means nothing, so a place that holds several features has their mean.
Rows arranged_as_means(const Vector& values, const Canvas& canvas) {
  if (values.size() == 0) return {};
  const Rows counts = canvas.arrange(Vector::Ones(values.size()), kFineSide);
  return (counts.array() > 0).select(canvas.arrange(values, kFineSide).array() / counts.array(), 0.0);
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
  view.answer = probe.game().answer();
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

Vector rank_map_of(const InputResult& result, const MethodMoves& method) {
  const std::vector<std::string>& scores = method.scores;
  const Vector& own = result.method(method.name).values;
  if (scores.size() == 1) {
    const Vector& best = result.ceiling(scores[0]).attribution;
    return best.size() == own.size() ? Vector(ranks_of(-own) - ranks_of(-best)) : Vector();
  }
  for (const Tradeoff& pair : result.tradeoffs) {
    if (std::ranges::is_permutation(pair.scores, scores) && pair.attribution.size() == own.size())
      return ranks_of(-own) - ranks_of(-pair.attribution);
  }
  return {};
}

View view_of(const Study& study, const Probe* probe) {
  const Canvas canvas = probe != nullptr ? Canvas(probe->input(), probe->features()) : Canvas(study.result.features);
  const FormSet& forms = study.measured.forms;
  View view{.kind = canvas.kind()};
  if (probe != nullptr) add_input(*probe, canvas, view);
  for (std::size_t i = 0; i < study.result.pairs.size(); ++i) {
    view.pairs.push_back(view_of_pair(study.result.pairs[i], forms.pairs[i].finding, forms, canvas));
    add_cause_ends(study.result.pairs[i], study.result.features, canvas, view.pairs.back());
  }
  for (const Ceiling& ceiling : study.result.ceilings) {
    view.ceilings.push_back(ceiling.attribution.size() > 0 ? canvas.arrange(ceiling.attribution, kFineSide) : Rows());
  }
  for (const Tradeoff& tradeoff : study.result.tradeoffs) {
    view.tradeoffs.push_back(view_of_tradeoff(tradeoff, canvas));
    add_cause_ends(tradeoff, study.result.features, canvas, view.tradeoffs.back());
  }
  for (const MethodMoves& method : study.result.moves)
    view.rank_maps.push_back(arranged_as_means(rank_map_of(study.result, method), canvas));
  for (const MethodResult& method : study.result.methods)
    view.methods.push_back(canvas.arrange(method.values, kFineSide));
  for (const Takeaway& takeaway : study.result.takeaways) {
    view.takeaways.push_back(canvas.arrange(takeaway.values, kFineSide));
  }
  return view;
}

}  // namespace incompat::detail
