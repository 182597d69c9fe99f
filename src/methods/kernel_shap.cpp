// KernelSHAP (Lundberg and Lee, 2017).
#include "incompat/forms/quadratic_form.hpp"
#include "methods/built_in.hpp"
#include "methods/defaults.hpp"

namespace incompat::detail {
namespace {

struct Coalitions {
  BitRows masks;
  Vector weights;
};

/// Returns all coalitions with their Shapley weights if they fit the budget, and otherwise unweighted paired draws.
Coalitions coalitions_of(Index players, Index budget, std::uint64_t stream) {
  const ShapleyKernel kernel(players);
  if (players > 20 || (Index{1} << players) > budget) return {kernel.paired_draws(stream, 0, budget), {}};
  Coalitions all{all_masks(players), Vector(Index{1} << players)};
  for (Index i = 0; i < all.weights.size(); ++i)
    all.weights[i] = kernel.probability(std::popcount(all.masks.words(i)[0]));
  return all;
}

Attribution run_kernel_shap(Probe& probe, Options& options) {
  const Cells cells(probe, options);
  // An inert feature's Shapley value is 0, and leaving it out changes no other's.
  const std::vector<Index> players = probe.active(cells.features());
  const Index d = std::ssize(players);
  const Index budget = settle_regression_masks(options, d);
  const double total = probe.value() - probe.base_value();
  Vector values = Vector::Zero(cells.count());
  if (d == 1) values[players[0]] = total;
  if (d < 2) return cells.attribution(values);
  require(budget * d <= limits::kArrayElements,
          "kernel_shap: {} draws of {} cells are past the limit of {} values. Use a coarser grid.", budget, d,
          limits::kArrayElements);

  const auto [masks, weights] = coalitions_of(d, budget, stream_for(probe, options));
  const bool drawn = weights.size() == 0;
  if (drawn) require_enough_masks(options.name(), budget, d);
  BitRows kept(masks.rows(), cells.count());
  for (Index i = 0; i < masks.rows(); ++i) masks.for_each_one(i, [&](Index player) { kept.set(i, players[player]); });
  const Vector outputs = probe.values(kept, cells.features());
  Vector with_ends(outputs.size() + 2);
  with_ends << outputs, probe.value(), probe.base_value();
  if (drawn) require_enough_moved(probe, options.name(), outputs);
  if (outputs_are_flat(probe, options.name(), with_ends)) return cells.attribution(values);

  const Vector gains = outputs.array() - probe.base_value();
  const auto fitted = [&](const Matrix& rows, const Vector& targets, Index unknowns) {
    const QuadraticForm form = QuadraticForm::from_rows(rows, targets, weights);
    // Masks repeat, and a complement adds no information, so the rank is checked as well as their number.
    if (drawn) require_enough_masks(options.name(), budget, d, form.rank() >= unknowns);
    return form.optimum();
  };
  Matrix G = masks.dense();
  if (options.is("constraint", "no")) {
    G.conservativeResize(Eigen::NoChange, d + 1);
    G.col(d).setOnes();
    values(players) = fitted(G, gains, d + 1).head(d);
    return cells.attribution(values);
  }
  // Each value is total / d plus a part that sums to 0, which the regression on centred rows determines.
  const Vector sizes = G.rowwise().mean();
  const Vector rest = fitted(G.colwise() - sizes, gains - total * sizes, d - 1);
  values(players) = rest.array() - rest.mean() + total / static_cast<double>(d);
  return cells.attribution(values);
}

double work_of_kernel_shap(const Probe& probe, Options options) {
  return static_cast<double>(
      settle_regression_masks(options, std::ssize(probe.active(Cells(probe, options).features()))));
}

}  // namespace

std::optional<std::string> grid_for_usual_masks(const Probe& probe, const Options& options) {
  if (work_of_kernel_shap(probe, options) <= options.number("samples")) return "auto";
  // Each of these has about as many cells as the usual features of its kind of input.
  const Geometry geometry(probe.input());
  if (geometry.is_image) return "7";
  if (geometry.is_volume) return "4";
  if (!geometry.is_series || probe.input().layout == Layout::kTokens) return std::nullopt;
  constexpr Index kUsualWindows = 48;
  if (geometry.channels == 1 || probe.features().kind() == Features::Kind::kTime)
    return fmt::format("1x{}", kUsualWindows);
  if (geometry.channels > kUsualWindows) return std::nullopt;
  return fmt::format("{}x{}", geometry.channels, kUsualWindows / geometry.channels);
}

Method kernel_shap_method() {
  return {
      .about = {.name = "kernel_shap",
                .summary = "Shapley values by regression on paired draws; exact when every mask fits the budget",
                .options = Cells::options(
                    {count_option("samples", 1024, "masks; unless given, 4 for each cell where there are over 341", 2),
                     word_option("constraint", {"yes", "no"}, "whether the values must sum to f(x) - f(baseline)"),
                     seed_option()}),
                .revision = 2},
      .by_default = true,
      .work = work_of_kernel_shap,
      .run = run_kernel_shap,
      .values_are_effects = true};
}

}  // namespace incompat::detail
