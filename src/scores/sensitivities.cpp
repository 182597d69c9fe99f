// A method's own robustness: how far its attribution moves when the input moves a little.
#include "probe/memo.hpp"
#include "scores/reexplain.hpp"

namespace incompat::detail {
namespace {

using Measure = std::function<Score(Probe&, const Options&, const Copies&, const Scored&)>;

/// Keeps a ratio finite at a copy that equals the input.
constexpr double kLeastDistance = 1e-10;

std::vector<Option> small_noise() { return noise_options(10, 0.02, {"uniform", "normal", "positive"}); }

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

constexpr const char* kNothingToDivideBy = "the attribution is zero, so no change is relative to it";

ScoreKind sensitivity_score(std::string name, std::string summary, Score (*reduce)(const Vector&)) {
  return robustness_score(
      {std::move(name), std::move(summary), small_noise(), {.entries = true, .noise = true}, /*revision=*/2},
      "Yeh et al., 2019", [reduce](Probe& probe, const Options&, const Copies& copies, const Scored& scored) {
        const double size = scored.attribution->stableNorm();
        return size == 0 ? Score{.reason = kNothingToDivideBy}
                         : reduce(moves_under(probe, copies, scored).plain / size);
      });
}

/// What is measured of a batch of inputs: a row for each.
using View = std::function<Rows(const Rows& inputs)>;

/// How far that moves at each copy.
struct Shifts {
  Vector plain;
  Vector by_entry;
  double size = 0;  ///< of the input's own
};

const Shifts& shifts_in(Probe& probe, const Copies& copies, const std::string& name, Index batch, const View& view) {
  return remembered(probe, fmt::format("shifts in {} at {}", name, copies.key), [&] {
    const Vector own = view(probe.input().values.transpose()).transpose();
    const Vector divisor = without_zeros(own);
    Shifts shifts{Vector(copies.count), Vector(copies.count), own.norm()};
    for (Index first = 0; first < copies.count; first += batch) {
      Rows inputs(std::min(batch, copies.count - first), probe.input().values.size());
      for (Index i = 0; i < inputs.rows(); ++i) copies.fill(first + i, inputs.row(i));
      const Rows seen = view(inputs);
      applies_if(seen.cols() == own.size(), "the model's results differ in size from one input to the next");
      for (Index i = 0; i < seen.rows(); ++i) {
        // A missing value stays missing, and so does not move.
        const Vector change =
            (seen.row(i).transpose() - own).unaryExpr([](double one) { return std::isnan(one) ? 0 : one; });
        shifts.plain[first + i] = change.norm();
        shifts.by_entry[first + i] = (change.array() == 0).select(0, change.cwiseQuotient(divisor)).norm();
      }
    }
    return shifts;
  });
}

const Shifts& shifts_in_input(Probe& probe, const Options& /*options*/, const Copies& copies) {
  return shifts_in(probe, copies, "the input", probe.batch(), [](const Rows& inputs) { return inputs; });
}

/// The outputs' shifts, and the copies that are predicted as the input is, from one pass over them.
struct AtOutputs {
  Shifts shifts;
  Order alike;
};

const AtOutputs& at_outputs(Probe& probe, const Copies& copies) {
  return remembered(probe, "outputs at " + copies.key, [&] {
    Order classes;  // the input's own comes first
    AtOutputs found{.shifts = shifts_in(probe, copies, "the outputs", probe.batch(),
                                        [&](const Rows& inputs) {
                                          const Outputs outputs = outputs_at(probe, inputs);
                                          for (Index row = 0; row < inputs.rows(); ++row)
                                            classes.push_back(predicted_class(probe, outputs, row));
                                          return outputs.values;
                                        }),
                    .alike = {}};
    for (Index copy = 0; copy < copies.count; ++copy) {
      if (classes[copy + 1] == classes[0]) found.alike.push_back(copy);
    }
    return found;
  });
}

const Shifts& shifts_in_outputs(Probe& probe, const Options& /*options*/, const Copies& copies) {
  return at_outputs(probe, copies).shifts;
}

const Shifts& shifts_in_layers(Probe& probe, const Options& options, const Copies& copies) {
  const std::string layer = options.is("layer", "all") ? "" : options.text("layer");
  const auto view = [&](const Rows& inputs) {
    Rows results = activations_at(probe, inputs, layer);
    applies_if(results.cols() > 0, "the model shows no layer{}", layer.empty() ? "s" : " named " + layer);
    return results;
  };
  // All layers together hold some dozens of times as many values as the input.
  return shifts_in(probe, copies, "layer " + layer, std::max<Index>(1, probe.batch() / 4), view);
}

/// The largest ratio of the attribution's relative change to another's, among the copies that keep the prediction.
ScoreKind stability_score(About about, const Shifts& (*shifts_of)(Probe&, const Options&, const Copies&),
                          bool is_relative) {
  std::ranges::copy(noise_options(200, 0.2, {"uniform", "normal", "positive"}), std::back_inserter(about.options));
  about.options.push_back(
      word_option("division", {"entries", "norms"}, "a change is relative entry by entry, or as a whole"));
  const auto measure = [=](Probe& probe, const Options& options, const Copies& copies, const Scored& scored) -> Score {
    const Shifts& shifts = shifts_of(probe, options, copies);
    const Order& alike = at_outputs(probe, copies).alike;
    if (alike.empty()) return {.reason = "the noise changed the prediction at every copy"};
    const double size = scored.attribution->stableNorm();
    if (size == 0) return {.reason = kNothingToDivideBy};
    const Moves& moves = moves_under(probe, copies, scored);
    const bool by_entry = options.is("division", "entries");
    const Vector above = by_entry ? moves.by_entry : moves.plain / size;
    const Vector of_entries = is_relative ? shifts.by_entry : shifts.plain;
    const Vector below = by_entry ? of_entries : shifts.plain / shifts.size;
    return largest_over_copies(above.cwiseQuotient(without_zeros(below))(alike));
  };
  return robustness_score(std::move(about), "Agarwal et al., 2022", measure);
}

Options default_noise() { return Options::defaults("average_sensitivity", small_noise()); }

}  // namespace

Rows changes_under_noise(Probe& probe, const Scored& scored) {
  require(probe.abilities().noise,
          "the game has no tensor of entries to add noise to. Leave [[mixture_sensitivity]] out.");
  const Copies copies = noisy_copies(probe, default_noise());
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

ScoreKind average_sensitivity_score() {
  return sensitivity_score("average_sensitivity", "the method's mean relative change under noise", mean_over_copies);
}

ScoreKind max_sensitivity_score() {
  return sensitivity_score("max_sensitivity", "the method's largest relative change under noise", largest_over_copies);
}

ScoreKind average_stability_score() {
  return robustness_score({"average_stability", "its mean change, in its own units",
                           noise_options(20, 0.1, {"uniform", "normal", "positive"})},
                          "Bhatt et al., 2020",
                          [](Probe& probe, const Options&, const Copies& copies, const Scored& scored) {
                            return mean_over_copies(moves_under(probe, copies, scored).plain);
                          });
}

ScoreKind local_lipschitz_score() {
  About about{"local_lipschitz", "its largest change for each unit of change in the input",
              noise_options(200, 0.1, {"normal", "uniform", "positive"})};
  about.options.push_back(word_option("normalize", {"yes", "no"}, "yes divides each map by its largest size"));
  return robustness_score(
      std::move(about), "Alvarez-Melis and Jaakkola, 2018",
      [](Probe& probe, const Options& options, const Copies& copies, const Scored& scored) {
        const Moves& moves = moves_under(probe, copies, scored);
        const Vector& above = options.is("normalize", "yes") ? moves.of_scaled : moves.plain;
        return largest_over_copies(above.array() /
                                   (shifts_in_input(probe, options, copies).plain.array() + kLeastDistance));
      });
}

ScoreKind input_stability_score() {
  return stability_score({"input_stability", "its largest relative change, over the input's (RIS)"}, shifts_in_input,
                         true);
}

ScoreKind output_stability_score() {
  return stability_score({"output_stability", "the same over the change in all outputs (ROS)"}, shifts_in_outputs,
                         false);
}

ScoreKind representation_stability_score() {
  return stability_score({"representation_stability",
                          "the same over the relative change in the layers' results (RRS)",
                          {text_option("layer", "all", "a module's path")}},
                         shifts_in_layers, true);
}

}  // namespace incompat::detail
