// Robustness scores: how far a method's attribution changes under small noise on the input.
#include "scores/reexplain.hpp"
#include "scores/score.hpp"

namespace incompat::detail {
namespace {

using Measure = std::function<Score(Probe&, const Options&, const InputCopies&, const Scored&)>;

/// Keeps a ratio finite at a copy that equals the input.
constexpr double kMinDistance = 1e-10;

std::vector<Option> small_noise() { return noise_options(10, 0.02); }

ScoreKind robustness_score(About about, std::string paper, const Measure& measure) {
  return {.about = std::move(about),
          .higher_is_better = false,
          .work = work_on_copies,
          .run =
              [measure](Probe& probe, Options& options, const Scored& scored) {
                need_noise(probe);
                if (scored.method == nullptr)
                  return Score{.reason = "a fixed map cannot be computed again at other inputs"};
                return measure(probe, options, noisy_copies(probe, options), scored);
              },
          .of = Of::kExplainer,
          .work_key = key_of_copies,
          .family = Family::kRobustness,
          .paper = std::move(paper)};
}

constexpr const char* kZeroNormReason = "the attribution is zero, so no change is relative to it";

ScoreKind sensitivity_score(std::string name, std::string summary, Score (*reduce)(const Vector&)) {
  return robustness_score(
      {std::move(name), std::move(summary), small_noise(), {.entries = true, .noise = true}, /*revision=*/2},
      "Yeh et al., 2019", [reduce](Probe& probe, const Options&, const InputCopies& copies, const Scored& scored) {
        const double size = scored.attribution->stableNorm();
        return size == 0 ? Score{.reason = kZeroNormReason}
                         : reduce(map_changes_at(probe, copies, scored).absolute / size);
      });
}

/// Maps a batch of inputs to the quantity that is compared (inputs, outputs or activations), with a row for each.
using Observable = std::function<Rows(const Rows& inputs)>;

/// The norm of that quantity's change at each copy, as it is and relative to each original entry.
struct Shifts {
  Vector absolute;
  Vector relative;
  Vector relative_where_nonzero;  ///< without the entries that are 0, to which no change is relative
  double size = 0;                ///< the quantity's norm at the clean input
};

const Shifts& shifts_in(Probe& probe, const InputCopies& copies, const std::string& name, Index batch,
                        const Observable& observe) {
  return remembered(probe, fmt::format("shifts in {} at {}", name, copies.key), [&] {
    const Vector clean = observe(probe.input().values.transpose()).transpose();
    const Vector divisor = safe_divisor(clean);
    Shifts shifts{Vector(copies.count), Vector(copies.count), Vector(copies.count), clean.norm()};
    for (Index first = 0; first < copies.count; first += batch) {
      Rows inputs(std::min(batch, copies.count - first), probe.input().values.size());
      for (Index i = 0; i < inputs.rows(); ++i) copies.fill(first + i, inputs.row(i));
      const Rows observed = observe(inputs);
      applies_if(observed.cols() == clean.size(), "the model's results differ in size from one input to the next");
      for (Index i = 0; i < observed.rows(); ++i) {
        // A missing value (NaN) stays missing, so its change is 0.
        const Vector change =
            (observed.row(i).transpose() - clean).unaryExpr([](double one) { return std::isnan(one) ? 0 : one; });
        shifts.absolute[first + i] = change.norm();
        const Vector relative = (change.array() == 0).select(0, change.cwiseQuotient(divisor));
        shifts.relative[first + i] = relative.norm();
        shifts.relative_where_nonzero[first + i] = (clean.array() == 0).select(0, relative).norm();
      }
    }
    return shifts;
  });
}

const Shifts& shifts_in_input(Probe& probe, const Options& /*options*/, const InputCopies& copies) {
  return shifts_in(probe, copies, "the input", probe.batch(), [](const Rows& inputs) { return inputs; });
}

/// The outputs' changes, and the copies that keep the input's predicted class. One pass over the copies gives both.
struct OutputShifts {
  Shifts shifts;
  Order same_class;
};

const OutputShifts& output_shifts(Probe& probe, const InputCopies& copies) {
  return remembered(probe, "outputs at " + copies.key, [&] {
    Order classes;  // the clean input's class comes first
    const auto observe = [&](const Rows& inputs) {
      const Outputs outputs = outputs_at(probe, inputs);
      for (Index row = 0; row < inputs.rows(); ++row) classes.push_back(predicted_class(probe, outputs, row));
      return outputs.values;
    };
    OutputShifts found{shifts_in(probe, copies, "the outputs", probe.batch(), observe), {}};
    for (Index copy = 0; copy < copies.count; ++copy) {
      if (classes[copy + 1] == classes[0]) found.same_class.push_back(copy);
    }
    return found;
  });
}

const Shifts& shifts_in_outputs(Probe& probe, const Options& /*options*/, const InputCopies& copies) {
  return output_shifts(probe, copies).shifts;
}

const Shifts& shifts_in_layers(Probe& probe, const Options& options, const InputCopies& copies) {
  const std::string layer = options.is("layer", "all") ? "" : options.text("layer");
  const auto observe = [&](const Rows& inputs) {
    Rows results = activations_at(probe, inputs, layer);
    applies_if(results.cols() > 0, "the model shows no layer{}", layer.empty() ? "s" : " named " + layer);
    return results;
  };
  // The activations are dozens of times as large as the input, so the batch is smaller.
  return shifts_in(probe, copies, "layer " + layer, std::max<Index>(1, probe.batch() / 4), observe);
}

Score average_stability(Probe& probe, const Options& /*options*/, const InputCopies& copies, const Scored& scored) {
  return mean_over_draws(map_changes_at(probe, copies, scored).absolute);
}

Score local_lipschitz(Probe& probe, const Options& options, const InputCopies& copies, const Scored& scored) {
  const MapChanges& changes = map_changes_at(probe, copies, scored);
  const Vector& numerator = options.is("normalize", "yes") ? changes.normalised : changes.absolute;
  return max_over_draws(numerator.array() / (shifts_in_input(probe, options, copies).absolute.array() + kMinDistance));
}

/// Makes a score that is the largest ratio of the attribution's relative change to the change that `shifts_of` gives,
/// over the copies that keep the predicted class.
ScoreKind stability_score(About about, const Shifts& (*shifts_of)(Probe&, const Options&, const InputCopies&),
                          bool is_relative) {
  std::ranges::copy(noise_options(200, 0.2), std::back_inserter(about.options));
  about.options.push_back(
      word_option("division", {"entries", "norms"}, "a change is relative entry by entry, or as a whole"));
  about.options.push_back(inert_option());
  about.revision = 2;
  const auto measure = [=](Probe& probe, const Options& options, const InputCopies& copies,
                           const Scored& scored) -> Score {
    const Shifts& shifts = shifts_of(probe, options, copies);
    const Order& same_class = output_shifts(probe, copies).same_class;
    if (same_class.empty()) return {.reason = "the noise changed the prediction at every copy"};
    const double size = scored.attribution->stableNorm();
    if (size == 0) return {.reason = kZeroNormReason};
    const MapChanges& changes = map_changes_at(probe, copies, scored);
    const bool by_entry = options.is("division", "entries");
    // A change in a 0 would be divided by 1e-6, and so outweigh all the others.
    const bool skips = by_entry && skips_inert(options);
    if (skips && probe.active(probe.features()).empty()) return {.reason = "the input equals the baseline"};
    const Vector& of_features = skips ? changes.relative_where_active : changes.relative;
    const Vector numerator = by_entry ? of_features : changes.absolute / size;
    const Vector& relative = skips ? shifts.relative_where_nonzero : shifts.relative;
    const Vector& of_entries = is_relative ? relative : shifts.absolute;
    const Vector denominator = by_entry ? of_entries : shifts.absolute / shifts.size;
    return max_over_draws(numerator.cwiseQuotient(safe_divisor(denominator))(same_class));
  };
  return robustness_score(std::move(about), "Agarwal et al., 2022", measure);
}

Options default_noise() { return Options::defaults("average_sensitivity", small_noise()); }

}  // namespace

Rows changes_under_noise(Probe& probe, const Scored& scored) {
  require(probe.abilities().noise,
          "the game has no tensor of entries to add noise to. Leave [[mixture_sensitivity]] out.");
  const InputCopies copies = noisy_copies(probe, default_noise());
  require_rows_fit(default_noise(), copies.count, scored.attribution->size());
  Rows changes(copies.count, scored.attribution->size());
  explain_copies(probe, copies, {scored}, [&](std::size_t, Index copy, const Vector& values) {
    changes.row(copy) = values - *scored.attribution;
  });
  return changes;
}

double work_of_changes(const Probe& probe, const MethodChoice& method) {
  return work_on_copies(probe, default_noise(), &method);
}

std::vector<ScoreKind> sensitivity_scores() {
  std::vector<Option> lipschitz_options = noise_options(200, 0.1, {"normal", "uniform", "positive"});
  lipschitz_options.push_back(word_option("normalize", {"yes", "no"}, "yes divides each map by its largest size"));
  return {sensitivity_score("average_sensitivity", "the method's mean relative change under noise", mean_over_draws),
          sensitivity_score("max_sensitivity", "the method's largest relative change under noise", max_over_draws),
          robustness_score({"average_stability", "its mean change, in its own units", noise_options(20, 0.1)},
                           "Bhatt et al., 2020", average_stability),
          robustness_score(
              {"local_lipschitz", "its largest change for each unit of change in the input", lipschitz_options},
              "Alvarez-Melis and Jaakkola, 2018", local_lipschitz)};
}

std::vector<ScoreKind> stability_scores() {
  return {
      stability_score({"input_stability", "its largest relative change, over the input's (RIS)"}, shifts_in_input,
                      true),
      stability_score({"output_stability", "the same over the change in all outputs (ROS)"}, shifts_in_outputs, false),
      stability_score({"representation_stability",
                       "the same over the relative change in the layers' results (RRS)",
                       {text_option("layer", "all", "a module's path")}},
                      shifts_in_layers, true)};
}

}  // namespace incompat::detail
