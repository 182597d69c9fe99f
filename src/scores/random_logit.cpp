// Whether a method's map depends on the class, by its structural similarity (SSIM) with the map for another.
#include "scores/reexplain.hpp"

namespace incompat::detail {
namespace {

constexpr Index kUniformSide = 7;
constexpr Index kGaussianSide = 11;
constexpr double kGaussianSigma = 1.5;

/// Returns the SSIM window's weights along one axis. They sum to 1, and the window is cut to the axis's length.
Vector window_for(Index length, bool is_gaussian) {
  const Index side = std::min(length, is_gaussian ? kGaussianSide : kUniformSide);
  if (!is_gaussian) return Vector::Constant(side, 1 / static_cast<double>(side));
  Vector weights(side);
  double total = 0;
  for (Index i = 0; i < side; ++i) {
    const double from_centre = static_cast<double>(i) - static_cast<double>(side - 1) / 2;
    total += weights[i] = std::exp(-0.5 * std::pow(from_centre / kGaussianSigma, 2));
  }
  return weights / total;
}

/// Returns the weighted mean of each window that lies wholly inside the map.
Eigen::ArrayXXd local_means(const Eigen::ArrayXXd& values, const Vector& down, const Vector& across) {
  Eigen::ArrayXXd columns = Eigen::ArrayXXd::Zero(values.rows() - down.size() + 1, values.cols());
  for (Index i = 0; i < down.size(); ++i) columns += down[i] * values.middleRows(i, columns.rows());
  Eigen::ArrayXXd means = Eigen::ArrayXXd::Zero(columns.rows(), values.cols() - across.size() + 1);
  for (Index i = 0; i < across.size(); ++i) means += across[i] * columns.middleCols(i, means.cols());
  return means;
}

/// Computes SSIM with the constants of Wang et al. (2004). The dynamic range is that of both maps together.
double structural_similarity(const Eigen::ArrayXXd& one, const Eigen::ArrayXXd& other, bool is_gaussian) {
  const double range = std::max(one.maxCoeff(), other.maxCoeff()) - std::min(one.minCoeff(), other.minCoeff());
  if (range == 0) return 1;
  const Vector down = window_for(one.rows(), is_gaussian);
  const Vector across = window_for(one.cols(), is_gaussian);
  const auto count = static_cast<double>(down.size() * across.size());
  const double unbiased = is_gaussian ? 1 : count / (count - 1);
  const Eigen::ArrayXXd first = local_means(one, down, across);
  const Eigen::ArrayXXd second = local_means(other, down, across);
  const Eigen::ArrayXXd levels = first.square() + second.square();
  const Eigen::ArrayXXd variances = unbiased * (local_means(one.square() + other.square(), down, across) - levels);
  const Eigen::ArrayXXd covariance = unbiased * (local_means(one * other, down, across) - first * second);
  const double c1 = std::pow(0.01 * range, 2);
  const double c2 = std::pow(0.03 * range, 2);
  return ((2 * first * second + c1) * (2 * covariance + c2) / ((levels + c1) * (variances + c2))).mean();
}

Score run_random_logit(Probe& probe, Options& options, const Scored& scored) {
  applies_if(probe.classes() > 1, "the model has no other class");
  applies_if(probe.features().count() > 1, "one feature has no structure");
  const Index drawn = Random(stream_for(probe, options), 0).below(probe.classes() - 1);
  options.settle("class", drawn + (drawn >= probe.target().index ? 1 : 0));
  const Index other_class = options.count("class");
  applies_if(other_class < probe.classes() && other_class != probe.target().index,
             "class {} is the target, or does not exist", other_class);
  if (scored.method == nullptr) return {.reason = kFixedMapReason};

  Probe& other =
      remembered(probe, fmt::format("class {}", other_class), [&] { return probe_for_class(probe, other_class); });
  const auto picture = [&](const Vector& values) -> Rows {
    const Vector scaled = scaled_by_max(values);
    return (options.is("shape", "flat") ? std::nullopt : plane_of(probe, scaled)).value_or(scaled.transpose());
  };
  const Vector again = explain(other, reseeded_if_control(*scored.method, 0)).values;
  return {.value =
              structural_similarity(picture(*scored.attribution), picture(again), options.is("window", "gaussian"))};
}

}  // namespace

ScoreKind random_logit_score() {
  return {
      .about = {"random_logit",
                "structural similarity with the method's map for another class",
                {count_option("class", "auto", "auto draws one for each input", 0),
                 word_option("shape", {"plane", "flat"}, "flat takes the map as one line"),
                 word_option("window", {"uniform", "gaussian"}, "of 7, or of 11 with a spread of 1.5"), seed_option()}},
      .higher_is_better = false,
      .work = [](const Probe& probe, const Options&,
                 const MethodChoice* method) { return method != nullptr ? work_of(probe, *method) : 0; },
      .run = run_random_logit,
      .of = Of::kExplainer,
      .family = Family::kRandomisation,
      .paper = "Sixt et al., 2020"};
}

}  // namespace incompat::detail
