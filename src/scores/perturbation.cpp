#include "scores/perturbation.hpp"

#include "games/road.hpp"
#include "inputs/geometry.hpp"
#include "probe/derived_probes.hpp"
#include "probe/memo.hpp"
#include "scores/applicability.hpp"
#include "support/text.hpp"

namespace incompat::detail {

Option output_option(std::vector<std::string> words) {
  return word_option("output", std::move(words), "logit is the model's own output");
}

Reading reading_in(const Options& options) {
  if (options.is("output", "class")) return Reading::kIsPredicted;
  return options.is("output", "probability") ? Reading::kProbability : Reading::kOwn;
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

Probe probe_for_baseline(const Probe& probe, const std::string& baseline) {
  if (baseline.empty()) return probe;
  need_entries(probe);
  applies_if(probe.input().discrete.empty() && probe.input().layout != Layout::kTokens,
             "the input holds codes or words, which the baseline {} does not suit", baseline);
  applies_if(!baseline.starts_with("road") || can_be_imputed(probe.input()),
             "it fills in pixels, and the input is no image");
  return probe_with_baseline(probe, baseline);
}

bool features_are_pixels(const Probe& probe) {
  const Features::Kind kind = probe.features().kind();
  return kind == Features::Kind::kPixels ? !Geometry(probe.input()).is_volume
                                         : kind == Features::Kind::kEntries && probe.abilities().image;
}

Option patch_option(Index fallback) {
  Option option = count_option(
      "patch", "auto",
      fmt::format("a square's side in pixels; auto is {} on pixels, and else off, for the run's features", fallback));
  option.words.emplace_back("off");
  return option;
}

std::optional<Features> patches_for(const Probe& probe, const Options& options, Index fallback) {
  if (options.is("patch", "off") || (options.is("patch", "auto") && !features_are_pixels(probe))) return std::nullopt;
  need_entries(probe);
  const Geometry plane(probe.input());
  const Index side = options.is("patch", "auto") ? fallback : options.count("patch");
  return Features::grid(probe.input(),
                        {(plane.height / plane.depth + side - 1) / side, (plane.width + side - 1) / side});
}

Index settle_feature_count(const Probe& probe, Options& options, const std::string& option, Index entries) {
  const Index d = probe.features().count();
  const double all = probe.features().sizes().sum();
  const double fraction = static_cast<double>(entries) < all ? static_cast<double>(entries) / all : 0.2;
  options.settle(option,
                 std::clamp<Index>(std::lround(fraction * static_cast<double>(d)), 1, std::max<Index>(1, d - 1)));
  applies_if(options.count(option) <= d, "{} is {}, and there are {} features", option, options.count(option), d);
  return options.count(option);
}

double output_at_input(Probe probe, Reading reading) {
  return probe.values(BitRows(1, probe.features().count()).flipped(), probe.features(), reading)[0];
}

Vector outputs_along(Probe& probe, const Features& cells, const Order& order, Index step, bool removes,
                     Reading reading) {
  Vector outputs(1 + (std::ssize(order) + step - 1) / step);
  BitRows so_far(1, cells.count());
  Index place = 0;
  for (Index first = 0; first < outputs.size(); first += kMasksPerCall) {
    BitRows moved(std::min(kMasksPerCall, outputs.size() - first), cells.count());
    for (Index i = 0; i < moved.rows(); ++i) {
      for (; place < std::min((first + i) * step, std::ssize(order)); ++place) so_far.set(0, order[place]);
      std::ranges::copy(so_far.words(0), moved.words(i).begin());
    }
    outputs.segment(first, moved.rows()) = probe.values(removes ? moved.flipped() : moved, cells, reading);
  }
  return outputs;
}

}  // namespace incompat::detail
