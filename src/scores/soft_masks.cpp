// Scores from the literature on class activation maps, which use the attribution as a soft mask on the input.
#include "scores/reexplain.hpp"

namespace incompat::detail {
namespace {

constexpr const char* kNoMaskReason = "the attribution has one size everywhere, so it makes no mask";

/// Rescales the magnitudes to [0, 1]. Returns nothing if they are all equal.
std::optional<Vector> mask_of(const Vector& attribution) {
  const Vector above_min = attribution.array().abs() - attribution.cwiseAbs().minCoeff();
  return above_min.isZero(0) ? std::nullopt : std::optional(scaled_by_max(above_min));
}

/// The output at the input, and at the masked input.
struct MaskedOutputs {
  double unmasked;
  double masked;
  bool is_relative;  ///< whether the drop is divided by the output at the input

  [[nodiscard]] double drop() const {
    applies_if(!is_relative || unmasked > 0, "it divides by the output at the input, which is not positive");
    return std::max(0.0, unmasked - masked) / (is_relative ? unmasked : 1);
  }
  [[nodiscard]] double increase() const { return static_cast<double>(masked > unmasked); }
  [[nodiscard]] double gain() const { return masked > unmasked ? change() / (1 - unmasked) : 0; }
  [[nodiscard]] double change() const { return masked - unmasked; }
};

MaskedOutputs masked_outputs(Probe& probe, const Options& options, const Vector& mask) {
  applies_if(probe.abilities().blending, "the features cannot be kept in part");
  const Reading reading = reading_in(options);
  return {output_at_input(probe, reading), probe.values(Rows(mask.transpose()), probe.features(), reading)[0],
          !options.has("relative") || options.is("relative", "yes")};
}

ScoreKind masked_score(About about, bool higher_is_better, std::string paper,
                       const std::function<double(const MaskedOutputs&)>& measure) {
  about.options.push_back(output_option());
  return {.about = std::move(about),
          .higher_is_better = higher_is_better,
          .work = [](const Probe&, const Options&, const MethodChoice*) { return 1.0; },
          .run =
              [measure](Probe& probe, Options& options, const Scored& scored) {
                const std::optional<Vector> mask = mask_of(*scored.attribution);
                return mask ? Score{.value = measure(masked_outputs(probe, options, *mask))}
                            : Score{.reason = kNoMaskReason};
              },
          .family = Family::kFaithfulness,
          .paper = std::move(paper)};
}

/// Makes a score that is the harmonic mean of three parts: the mask's correlation with the masked input's map, the
/// fraction of the input that is masked out, and `faithfulness`.
ScoreKind harmonic_score(About about, std::string paper,
                         const std::function<double(Probe&, const Options&, const Vector&)>& faithfulness) {
  about.options.push_back(inert_option());
  about.revision = 2;
  const auto run = [faithfulness](Probe& probe, Options& options, const Scored& scored) -> Score {
    need_noise(probe);
    if (scored.method == nullptr) return {.reason = kFixedMapReason};
    const std::optional<Vector> mask = mask_of(*scored.attribution);
    if (!mask) return {.reason = kNoMaskReason};
    const Vector entry_mask = probe.features().to_entries(*mask);
    Probe masked =
        probe.moved_to(baseline_of(probe) + entry_mask.cwiseProduct(probe.input().values - baseline_of(probe)));
    const Vector again = explain(masked, reseeded_if_control(*scored.method, 0)).values.cwiseAbs();
    const Order compared = compared_features(probe, options, *scored.attribution);
    const Eigen::Array3d parts((1 + pearson((*mask)(compared), again(compared)).value_or(0)) / 2, 1 - entry_mask.mean(),
                               faithfulness(probe, options, *mask));
    return {.value = parts.minCoeff() > 0 ? 3 / parts.inverse().sum() : 0};
  };
  return {.about = std::move(about),
          .work = [](const Probe& probe, const Options&,
                     const MethodChoice* method) { return method != nullptr ? 1 + work_of(probe, *method) : 0; },
          .run = run,
          .of = Of::kExplainer,
          .family = Family::kFaithfulness,
          .paper = std::move(paper)};
}

double one_minus_drop(Probe& probe, const Options& options, const Vector& mask) {
  return 1 - masked_outputs(probe, options, mask).drop();
}

/// Runs road_combined at four percentages, with its other options at their defaults.
double twice_road_combined(Probe& probe, const Options& /*options*/, const Vector& mask) {
  const ScoreKind kind = road_combined_score();
  Options options = Options::defaults(kind.about.name, kind.about.options);
  options.set("percent", "20+40+60+80");
  const Score combined = RankedGame(probe, kind, options).score(mask, stream_for(probe, options));
  return std::clamp(2 * combined.value.value_or(0), 0.0, 1.0);
}

}  // namespace

std::vector<ScoreKind> soft_mask_scores() {
  return {masked_score({"average_drop",
                        "the share of the output that is lost when the attribution masks the input",
                        {word_option("relative", {"yes", "no"}, "no does not divide by the output")}},
                       kLowerIsBetter, "Chattopadhay et al., 2018", &MaskedOutputs::drop),
          masked_score({"average_increase", "whether the output rises under that mask"}, kHigherIsBetter,
                       "Chattopadhay et al., 2018", &MaskedOutputs::increase),
          masked_score({"average_gain", "the share of the way to 1 that the output rises under that mask"},
                       kHigherIsBetter, "Zhang et al., 2024", &MaskedOutputs::gain),
          masked_score({"confidence_change", "the change in the output under that mask"}, kHigherIsBetter,
                       "Chattopadhay et al., 2018; pytorch-grad-cam", &MaskedOutputs::change),
          harmonic_score({"adcc",
                          "harmonic mean of coherence under that mask, what it leaves out, and 1 - average_drop",
                          {output_option()}},
                         "Poppi et al., 2021", one_minus_drop),
          harmonic_score({"arcc", "the same with twice road_combined in place of the drop"},
                         "Poppi et al., 2021; pytorch-grad-cam", twice_road_combined)};
}

}  // namespace incompat::detail
