#include "scores/scoring.hpp"

#include "games/road.hpp"
#include "probe/memo.hpp"
#include "support/ranks.hpp"
#include "support/text.hpp"

namespace incompat {

std::string to_string(Family family) {
  constexpr std::array kWords{"other",      "faithfulness",  "robustness", "localisation",
                              "complexity", "randomisation", "axioms"};
  return kWords.at(static_cast<std::size_t>(family));
}

namespace detail {
namespace {

/// So many masks are made at a time, since one for each of many features would take the square of them in bits.
constexpr Index kMasksAtOnce = 1024;

bool is_constant(const Vector& values) { return are_tied(values.minCoeff(), values.maxCoeff()); }

}  // namespace

void need_entries(const Probe& probe) { applies_if(probe.abilities().entries, "the input is no tensor of entries"); }

void need_noise(const Probe& probe) {
  applies_if(probe.abilities().entries && probe.abilities().noise, "the input has no entries that can take noise");
}

void need_classes(const Probe& probe) {
  applies_if(probe.target().probability && probe.target().box.empty(),
             "the outputs are not known to be classes; say what they are with [[returns]]");
}

Option output_option(std::vector<std::string> words) {
  return word_option("output", std::move(words), "logit is the model's own output");
}

Reading reading_in(const Options& options) {
  if (options.is("output", "class")) return Reading::kIsPredicted;
  return options.is("output", "probability") ? Reading::kProbability : Reading::kOwn;
}

Option ties_option() {
  return word_option("ties", {"mean", "random"}, "the mean over tied orders, or one of them in fewer passes");
}

Option baseline_option(std::string fallback) {
  return text_option("baseline", std::move(fallback),
                     "a number, mean, min, max, blur:SIGMA or road; auto is the run's");
}

std::string baseline_in(const Options& options) {
  std::string text = options.is("baseline", "auto") ? "" : options.text("baseline");
  const std::string word = text.substr(0, text.find(':'));
  const auto words = {"", "zero", "mean", "min", "max", "blur", "road"};
  require(std::ranges::find(words, word) != words.end() || parse_number(text),
          "{}: '{}' is not a baseline. Use a number, mean, min, max, blur, blur:SIGMA or road.", options.name(), text);
  return text;
}

Probe removing_by(const Probe& probe, const std::string& baseline) {
  if (baseline.empty()) return probe;
  need_entries(probe);
  applies_if(probe.input().discrete.empty() && probe.input().layout != Layout::kTokens,
             "the input holds codes or words, which the baseline {} does not suit", baseline);
  applies_if(!baseline.starts_with("road") || can_be_imputed(probe.input()),
             "it fills in pixels, and the input is no image");
  return probe_with_baseline(probe, baseline);
}

bool has_fine_features(const Probe& probe) {
  const Features::Kind kind = probe.features().kind();
  return kind == Features::Kind::kPixels ? !Geometry(probe.input()).is_volume
                                         : kind == Features::Kind::kEntries && probe.abilities().image;
}

Option patch_option(Index usual) {
  Option option = count_option(
      "patch", "auto",
      fmt::format("a square's side in pixels; auto is {} on pixels, and else off, for the run's features", usual));
  option.words.emplace_back("off");
  return option;
}

std::optional<Features> patches_for(const Probe& probe, const Options& options, Index usual) {
  if (options.is("patch", "off") || (options.is("patch", "auto") && !has_fine_features(probe))) return std::nullopt;
  need_entries(probe);
  const Geometry plane(probe.input());
  const Index side = options.is("patch", "auto") ? usual : options.count("patch");
  return Features::grid(probe.input(),
                        {(plane.height / plane.depth + side - 1) / side, (plane.width + side - 1) / side});
}

Index features_holding(const Probe& probe, Options& options, const std::string& option, Index entries) {
  const Index d = probe.features().count();
  const double all = probe.features().sizes().sum();
  const double share = static_cast<double>(entries) < all ? static_cast<double>(entries) / all : 0.2;
  options.settle(option, std::clamp<Index>(std::lround(share * static_cast<double>(d)), 1, std::max<Index>(1, d - 1)));
  applies_if(options.count(option) <= d, "{} is {}, and there are {} features", option, options.count(option), d);
  return options.count(option);
}

Vector summed_over(const Features& cells, const Probe& probe, const Vector& attribution) {
  const Features& features = probe.features();
  return cells.sum(features.to_entries(attribution.cwiseQuotient(features.sizes())));
}

std::optional<Rows> plane_of(const Probe& probe, const Vector& attribution) {
  const Features& features = probe.features();
  const Geometry geometry(probe.input());
  if (geometry.is_series || geometry.is_volume || geometry.height == 1) return std::nullopt;
  if (features.shape().size() == 2)
    return attribution.reshaped<Eigen::RowMajor>(features.shape()[0], features.shape()[1]);
  const Vector of_pixels = summed_over(Features::pixels(probe.input()), probe, attribution);
  return of_pixels.reshaped<Eigen::RowMajor>(geometry.height, geometry.width);
}

Order falling_order(const Vector& values, std::uint64_t stream) {
  Order order = Random(stream, 0).permutation(values.size());
  std::ranges::stable_sort(order, std::greater{}, [&](Index feature) { return values[feature]; });
  return order;
}

const Vector& single_drops(Probe& probe, Reading reading) {
  return remembered(probe, fmt::format("single drops {}", static_cast<int>(reading)), [&] {
    const Features& features = probe.features();
    const Index d = features.count();
    const double at_input = probe.values(BitRows(1, d).flipped(), features, reading)[0];
    Vector drops(d);
    for (Index first = 0; first < d; first += kMasksAtOnce) {
      BitRows removed(std::min(kMasksAtOnce, d - first), d);
      for (Index i = 0; i < removed.rows(); ++i) removed.set(i, first + i);
      drops.segment(first, removed.rows()) = at_input - probe.values(removed.flipped(), features, reading).array();
    }
    return drops;
  });
}

Vector outputs_along(Probe& probe, const Features& cells, const Order& order, Index step, bool removes,
                     Reading reading) {
  Vector outputs(1 + (std::ssize(order) + step - 1) / step);
  BitRows so_far(1, cells.count());
  Index place = 0;
  for (Index first = 0; first < outputs.size(); first += kMasksAtOnce) {
    BitRows moved(std::min(kMasksAtOnce, outputs.size() - first), cells.count());
    for (Index i = 0; i < moved.rows(); ++i) {
      for (; place < std::min((first + i) * step, std::ssize(order)); ++place) so_far.set(0, order[place]);
      std::ranges::copy(so_far.words(0), moved.words(i).begin());
    }
    outputs.segment(first, moved.rows()) = probe.values(removes ? moved.flipped() : moved, cells, reading);
  }
  return outputs;
}

Vector by_largest(const Vector& values) {
  const double largest = values.cwiseAbs().maxCoeff();
  return largest > 0 ? Vector(values / largest) : values;
}

std::optional<double> pearson(const Vector& one, const Vector& other) {
  if (is_constant(one) || is_constant(other)) return std::nullopt;
  const auto centred = [](const Vector& values) { return Vector(values.array() - values.mean()).stableNormalized(); };
  return std::clamp(centred(one).dot(centred(other)), -1.0, 1.0);
}

std::optional<double> spearman(const Vector& one, const Vector& other) {
  if (is_constant(one) || is_constant(other)) return std::nullopt;
  return pearson(ranks_of(one), ranks_of(other));
}

PairCounts pairs_in(const Vector& one, const Vector& other) {
  applies_if(one.size() <= limits::kDenseFeatures, "it compares every pair of features, and takes at most {}",
             limits::kDenseFeatures);
  PairCounts counts;
  for (Index i = 1; i < one.size(); ++i) {
    const Eigen::ArrayXd first = (one.head(i).array() - one[i]).sign();
    const Eigen::ArrayXd second = (other.head(i).array() - other[i]).sign();
    counts.alike += static_cast<double>((first * second > 0).count());
    counts.opposite += static_cast<double>((first * second < 0).count());
    counts.tied_in_one += static_cast<double>((first == 0).count());
    counts.tied_in_other += static_cast<double>((second == 0).count());
    counts.tied_in_both += static_cast<double>((first == 0 && second == 0).count());
    counts.all += static_cast<double>(i);
  }
  return counts;
}

double no_passes(const Probe& /*probe*/, const Options& /*options*/, const MethodChoice* /*method*/) { return 0; }

double pass_per_feature(const Probe& probe, const Options& /*options*/, const MethodChoice* /*method*/) {
  return static_cast<double>(probe.features().count());
}

double pass_per_sample(const Probe& probe, const Options& options, const MethodChoice* /*method*/) {
  return options.is("samples", "auto") ? kUsualSamples : work_of_draws(probe, options);
}

double pass_per_step(const Probe& probe, const Options& options, const MethodChoice* /*method*/) {
  return std::ceil(static_cast<double>(probe.features().count()) / options.number("step"));
}

std::string same_for_all_methods(const Options& options, const MethodChoice* /*method*/) {
  return fmt::format("{} {}", options.name(), options.settings());
}

}  // namespace detail
}  // namespace incompat
