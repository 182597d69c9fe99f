// Scores that run a method on an altered model. Its map should change when the weights are randomised, and should not
// change when the input is shifted and the first bias compensates.
#include "games/tensor_game.hpp"
#include "scores/reexplain.hpp"

namespace incompat::detail {
namespace {

constexpr Index kBins = 100;

/// The compensated model must reproduce the output within this relative tolerance.
constexpr double kOutputTolerance = 1e-3;

constexpr const char* kOwnModelReason = "the method calls a model of its own, and so cannot be run on other weights";

Index layers_of(const Probe& probe) {
  need_entries(probe);
  const Index count = std::ssize(variants_of(probe).layers());
  applies_if(count > 0, "the model does not show its weights");
  return count;
}

void need_weights(Probe& probe) {
  const Index layers = layers_of(probe);
  // The outputs do not follow a copy's weights if it calls the original. This check counts as no pass.
  const bool weights_matter = remembered(probe, "weights matter", [&] {
    const auto outputs_of = [&](Model& model) {
      return ModelAtInput(model, nullptr).forward(probe.input().shape, probe.input().values.transpose()).values;
    };
    const Rows own = outputs_of(*tensor_of(probe.game())->parts().model);
    const Rows random = outputs_of(variants_of(probe).randomised({.seed = combine(probe.options().seed, 0)}, layers));
    return own.size() != random.size() || own != random;
  });
  applies_if(weights_matter, "a copy of the model with other weights gives the same outputs, so it does not use them");
}

Randomisation randomisation_in(const Probe& probe, const Options& options) {
  return {options.is("order", "top_down"), options.is("weights", "unit"),
          combine(probe.options().seed, options.count("seed"))};
}

/// Returns the number of randomised layers at each step.
Order steps_in(const Probe& probe, const Options& options) {
  const auto all = static_cast<double>(layers_of(probe));
  const Index last = std::max<Index>(1, std::lround(std::floor(options.number("fraction") * all)));
  Order steps;
  for (Index layers = options.has("steps") && options.is("steps", "each") ? 1 : last; layers <= last; ++layers)
    steps.push_back(layers);
  return steps;
}

/// Returns the inputs over which a map is averaged: noisy copies, and last the clean input.
InputCopies copies_for(Probe& probe, const Options& options) {
  const Index count = options.has("samples") ? options.count("samples") : 1;
  if (count == 1) return {"the input", 1, [&input = probe.input().values](Index, auto row) { row = input; }};
  need_noise(probe);
  const InputFill noisy =
      noisy_inputs(probe, stream_for(probe, options), options.number("sigma") * noise_units(probe, NoiseUnit::kRange));
  return {key_of_options(options), count, [&input = probe.input().values, noisy, count](Index draw, auto row) {
            row = input;
            if (draw + 1 < count) noisy(draw, row);
          }};
}

std::vector<Vector> mean_maps(Probe probe, const InputCopies& copies, std::vector<Scored> methods, Index run) {
  std::vector<MethodChoice> reseeded;
  reseeded.reserve(methods.size());
  for (Scored& one : methods) one.method = &reseeded.emplace_back(reseeded_if_control(*one.method, run * copies.count));
  std::vector<Vector> means(methods.size(), Vector::Zero(probe.features().count()));
  try {
    explain_copies(probe, copies, methods, [&](std::size_t m, Index, const Vector& values) {
      means[m] += values / static_cast<double>(copies.count);
    });
  } catch (const InvalidInput& error) {
    does_not_apply("on other weights, {}", error.cause().text(probe.options().spelling));
  }
  return means;
}

/// Returns the method's map on the model with `layers` layers randomised.
const Vector& map_after(Probe& probe, const Options& options, const Scored& scored, Index layers) {
  const InputCopies copies = copies_for(probe, options);
  if (layers == 0 && copies.count == 1) return *scored.attribution;
  const Randomisation how = randomisation_in(probe, options);
  const std::string key = fmt::format("maps at {} after {} layers: {} {} {}", copies.key, layers, how.from_output,
                                      how.on_unit_interval, how.seed);
  const auto make = [&](const std::vector<Scored>& methods) {
    return mean_maps(layers == 0 ? probe : probe_on_model(probe, variants_of(probe).randomised(how, layers)), copies,
                     methods, layers);
  };
  return cached_per_method(probe, key, scored, make, /*on_other_model=*/true);
}

/// Averages Spearman's correlation with the original map over the steps. A constant new map counts as 0.
Score rank_correlations(Probe& probe, Options& options, const Scored& scored) {
  const Order steps = steps_in(probe, options);
  const Order compared = compared_features(probe, options, *scored.attribution);
  const auto ranked = [&](Index layers) -> Vector {
    const Vector map = map_after(probe, options, scored, layers)(compared);
    return options.is("sign", "absolute") ? map.cwiseAbs() : map;
  };
  const Vector own = ranks_of(ranked(0));
  if (own.minCoeff() == own.maxCoeff()) return {.reason = "the attribution is the same everywhere, so it has no ranks"};
  Score score{.fractions = Vector(std::ssize(steps)), .curve = Vector(std::ssize(steps))};
  for (Index i = 0; i < score.curve.size(); ++i) {
    score.fractions[i] = static_cast<double>(steps[i]) / static_cast<double>(layers_of(probe));
    score.curve[i] = pearson(own, ranks_of(ranked(steps[i]))).value_or(0);
  }
  score.value = score.curve.mean();
  return score;
}

double entropy_of_histogram(const Vector& values) {
  const double range = values.maxCoeff() - values.minCoeff();
  if (range == 0) return 0;
  Vector masses = Vector::Zero(kBins);
  for (const double place : ((values.array() - values.minCoeff()) / range * kBins).eval()) {
    masses[std::min(kBins - 1, static_cast<Index>(place))] += 1 / static_cast<double>(values.size());
  }
  return entropy_of(masses);
}

Score rise_in_entropy(Probe& probe, Options& options, const Scored& scored) {
  const Order compared = compared_features(probe, options, *scored.attribution);
  const double before = entropy_of_histogram((*scored.attribution)(compared));
  if (before <= 0) return {.reason = "the attribution is the same everywhere, so it has no entropy"};
  const Vector& after = map_after(probe, options, scored, steps_in(probe, options).back());
  return {.value = entropy_of_histogram(after(compared)) / before - 1};
}

Score input_invariance(Probe& probe, Options& options, const Scored& scored) {
  need_noise(probe);
  const double shift = options.number("shift");
  Model* compensated = variants_of(probe).undoing_shift(shift);
  applies_if(compensated != nullptr, "the model's first layer has no bias to undo a shift");
  const InputCopies shifted{"shifted", 1, [&](Index, auto row) { row = probe.input().values.array() + shift; }};
  const auto make = [&](const std::vector<Scored>& methods) {
    Probe other = probe_on_model(probe, *compensated);
    const double level = std::abs(probe.value()) + std::abs(probe.base_value());
    applies_if(options.is("check", "no") ||
                   std::abs(values_at(other, 1, shifted.fill)[0] - probe.value()) <= kOutputTolerance * level,
               "no bias undoes a shift in this model, as when its first layer pads with zeros");
    return mean_maps(other, shifted, methods, 0);
  };
  const Vector map = cached_per_method(probe, key_of_options(options), scored, make, /*on_other_model=*/true);
  return {.value =
              static_cast<double>((map - *scored.attribution).cwiseAbs().maxCoeff() <= options.number("tolerance"))};
}

std::vector<Option> weight_options(std::vector<std::string> orders, std::vector<Option> more) {
  more.insert(more.end(), {word_option("order", std::move(orders), "of the layers"),
                           number_option("fraction", 1, "of the layers that are random in the end", 1e-9, 1),
                           word_option("weights", {"fresh", "unit"}, "as a new layer has them, or uniform on [0, 1)"),
                           inert_option(), seed_option()});
  return more;
}

double work_on_altered_models(const Probe& probe, const Options& options, const MethodChoice* method) {
  const auto models = static_cast<double>(options.has("order") ? steps_in(probe, options).size() : 1);
  const double copies = options.has("samples") ? options.number("samples") : 1;
  return method == nullptr ? 0 : models * copies * work_of(probe, *method);
}

ScoreKind altered_model_score(About about, bool higher_is_better, std::string paper,
                              const decltype(ScoreKind::run)& measure, Family family = Family::kRandomisation) {
  const auto run = [measure](Probe& probe, Options& options, const Scored& scored) {
    need_weights(probe);
    if (scored.method == nullptr) return Score{.reason = kFixedMapReason};
    return scored.method->entry->holds_its_model ? Score{.reason = kOwnModelReason} : measure(probe, options, scored);
  };
  return {.about = std::move(about),
          .higher_is_better = higher_is_better,
          .work = work_on_altered_models,
          .run = run,
          .of = Of::kExplainer,
          .family = family,
          .paper = std::move(paper)};
}

}  // namespace

std::vector<ScoreKind> randomisation_scores() {
  const Option steps =
      word_option("steps", {"each", "last"}, "the mean over one more layer at a time, or the end alone");
  const Option sign = word_option("sign", {"absolute", "signed"}, "of the values that are ranked");
  const Option samples = count_option("samples", 50, "inputs, of which one is clean");
  const Option sigma = number_option("sigma", 0.1, "the noise, as a share of the input's range", 0, 1e9);
  return {altered_model_score({"model_randomisation",
                               "rank correlation with the map once layers get random weights (MPRT)",
                               weight_options({"top_down", "bottom_up"}, {steps, sign}),
                               {},
                               /*revision=*/2},
                              kLowerIsBetter, "Adebayo et al., 2018", rank_correlations),
          altered_model_score({"smooth_randomisation",
                               "the same, with each map averaged over noisy inputs (sMPRT)",
                               weight_options({"bottom_up", "top_down"}, {samples, sigma, steps, sign}),
                               {},
                               /*revision=*/2},
                              kLowerIsBetter, "Hedström et al., 2023", rank_correlations),
          altered_model_score({"efficient_randomisation",
                               "the relative rise in the entropy of the map's histogram on random weights (eMPRT)",
                               weight_options({"top_down", "bottom_up"}, {}),
                               {},
                               /*revision=*/2},
                              kHigherIsBetter, "Hedström et al., 2023", rise_in_entropy)};
}

ScoreKind input_invariance_score() {
  return altered_model_score({"input_invariance",
                              "whether the map stays when the input is shifted and the first bias undoes that",
                              {number_option("shift", -1, "of every entry", -1e30, 1e30),
                               number_option("tolerance", 1e-4, "for each feature's value", 0, 1e30),
                               word_option("check", {"yes", "no"}, "that the output stays too")}},
                             kHigherIsBetter, "Kindermans et al., 2017", input_invariance, Family::kAxioms);
}

}  // namespace incompat::detail
