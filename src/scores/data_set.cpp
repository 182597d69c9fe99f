// Scores of a whole data set. Each gives a record for one input, and the summary reduces them.
#include <numeric>

#include "scores/built_in.hpp"
#include "support/ranks.hpp"

namespace incompat::detail {
namespace {

using Reduction = DataSetRecord::Reduction;

/// The summary holds every input's record in memory, so a record's length is limited.
constexpr Index kMaxRecordLength = 4096;
constexpr Index kMaxRecordSteps = 100;

Score recorded(Reduction reduction, Vector values, double reach = 0) {
  applies_if(values.size() <= kMaxRecordLength,
             "it keeps {} values of each input, past the limit of {}; use fewer [[features]]", values.size(),
             kMaxRecordLength);
  return {.reason = "it is a score of the data set, and stands in the summary",
          .record = DataSetRecord{reduction, std::move(values), reach}};
}

Index step_for(const Probe& probe, const Options& options) {
  if (!options.is("step", "auto")) return options.count("step");
  return (probe.features().count() + kMaxRecordSteps - 1) / kMaxRecordSteps;
}

Score sensitivity_n(Probe& probe, Options& options, const Scored& scored) {
  const Vector& values = *scored.attribution;
  const Index step = step_for(probe, options);
  options.settle("step", step);
  const Index all_steps = (values.size() + step - 1) / step;
  const Index steps =
      std::max<Index>(1, static_cast<Index>(options.number("fraction") * static_cast<double>(all_steps)));
  Order order = descending_order(values, stream_for(probe, options));
  order.resize(std::min(values.size(), steps * step));
  Probe removing = probe_for_baseline(probe, baseline_in(options));
  const Vector outputs = outputs_along(removing, removing.features(), order, step, true, reading_in(options));

  Matrix pairs = Matrix::Zero(2, steps);
  for (Index place = 0; place < std::ssize(order); ++place) pairs(0, place / step) += values[order[place]];
  if (options.is("sums", "cumulative"))
    std::partial_sum(pairs.row(0).begin(), pairs.row(0).end(), pairs.row(0).begin());
  pairs.row(1) = outputs[0] - outputs.tail(steps).array();
  return recorded(Reduction::kCorrelation, pairs.reshaped());
}

/// Encodes a map as the signed, 1-based indices of its k largest features. With code=first it follows Quantus, and
/// records which of the first k features are not 0.
Score consistency(Probe& probe, Options& options, const Scored& scored) {
  need_classes(probe);
  const Vector& values = *scored.attribution;
  const Index k = std::min(values.size(), options.count("k"));
  if (options.is("code", "first")) return recorded(Reduction::kEqualsAgree, values.head(k).cwiseAbs().cwiseSign());
  Order largest = descending_order(values.cwiseAbs());
  Vector code(k);
  for (Index i = 0; i < k; ++i) code[i] = values(largest).cwiseSign()[i] * static_cast<double>(largest[i] + 1);
  std::sort(code.begin(), code.end());  // NOLINT(modernize-use-ranges): Eigen 3.4's vectors are no ranges
  return recorded(Reduction::kEqualsAgree, code);
}

}  // namespace

ScoreKind sensitivity_n_score() {
  return {.about = {"sensitivity_n",
                    "correlation across the inputs of the highest features' sum with the drop on removing them",
                    {count_option("step", "auto", "features in a step; auto makes up to 100 steps"),
                     number_option("fraction", 0.8, "of the steps that count", 1e-9, 1),
                     word_option("sums", {"cumulative", "step"}, "of all that is removed, or of the last step alone"),
                     output_option(), baseline_option(), seed_option()}},
          .work =
              [](const Probe& probe, const Options& options, const MethodChoice*) {
                return options.number("fraction") * static_cast<double>(probe.features().count()) /
                       static_cast<double>(step_for(probe, options));
              },
          .run = sensitivity_n,
          .of = Of::kDataSet,
          .family = Family::kFaithfulness,
          .paper = "Ancona et al., 2018"};
}

ScoreKind neighbour_sufficiency_score() {
  return {.about = {"neighbour_sufficiency",
                    "the share of inputs with a similar map that are predicted alike",
                    {number_option("reach", 0.6, "as a share of the largest distance between two maps", 0, 1)}},
          .work = no_passes,
          .run =
              [](Probe& probe, Options& options, const Scored& scored) {
                need_classes(probe);
                return recorded(Reduction::kNeighboursAgree, scored.attribution->cwiseAbs(), options.number("reach"));
              },
          .of = Of::kDataSet,
          .family = Family::kFaithfulness,
          .paper = "Dasgupta et al., 2022"};
}

ScoreKind consistency_score() {
  return {.about = {"consistency",
                    "the share of inputs with the same largest features and signs that are predicted alike",
                    {count_option("k", 5, "features"),
                     word_option("code", {"largest", "first"}, "first asks only which of the first are 0")}},
          .work = no_passes,
          .run = consistency,
          .of = Of::kDataSet,
          .family = Family::kRobustness,
          .paper = "Dasgupta et al., 2022"};
}

}  // namespace incompat::detail
