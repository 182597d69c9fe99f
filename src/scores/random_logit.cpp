// Whether a method's map depends on the class, by its structural similarity (SSIM) with the map for another.
#include "scores/reexplain.hpp"

namespace incompat::detail {
namespace {

constexpr Index kUniformSide = 7;
constexpr Index kGaussianSide = 11;
constexpr double kGaussianSigma = 1.5;

/// Returns the SSIM window's weights along one axis of a map. They sum to 1, and the window is cut to fit. In a plane
/// the Gaussian window stays square and odd, as Xplique's does.
Vector window_for(Index length, Index other_length, bool is_gaussian) {
  Index side = std::min(length, is_gaussian ? kGaussianSide : kUniformSide);
  if (is_gaussian && std::min(length, other_length) > 2) side = (std::min(side, other_length) - 1) | 1;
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

/// Computes SSIM with the constants of Wang et al. (2004), over the places where `counted` is 1. The maps are 0 at the
/// others. Each window weighs as much as its counted places, and the dynamic range is that of both maps together.
double structural_similarity(const Eigen::ArrayXXd& one, const Eigen::ArrayXXd& other, const Eigen::ArrayXXd& counted,
                             bool is_gaussian) {
  const double range = (counted > 0).select(one.max(other), -HUGE_VAL).maxCoeff() -
                       (counted > 0).select(one.min(other), HUGE_VAL).minCoeff();
  if (range == 0) return 1;
  const Vector down = window_for(one.rows(), one.cols(), is_gaussian);
  const Vector across = window_for(one.cols(), one.rows(), is_gaussian);
  const Eigen::ArrayXXd counts = local_means(counted, Vector::Ones(down.size()), Vector::Ones(across.size()));
  applies_if(counts.maxCoeff() > 1, "no two features that differ from the baseline lie within one window");
  const Eigen::ArrayXXd masses = local_means(counted, down, across);
  const auto means_of = [&](const Eigen::ArrayXXd& values) -> Eigen::ArrayXXd {
    return local_means(values, down, across) / masses;
  };
  Eigen::ArrayXXd unbiased = counts / (counts - 1);
  if (is_gaussian) unbiased.setOnes();
  const Eigen::ArrayXXd first = means_of(one);
  const Eigen::ArrayXXd second = means_of(other);
  const Eigen::ArrayXXd levels = first.square() + second.square();
  const Eigen::ArrayXXd variances = unbiased * (means_of(one.square() + other.square()) - levels);
  const Eigen::ArrayXXd covariance = unbiased * (means_of(one * other) - first * second);
  const double c1 = std::pow(0.01 * range, 2);
  const double c2 = std::pow(0.03 * range, 2);
  const Eigen::ArrayXXd similarities =
      (2 * first * second + c1) * (2 * covariance + c2) / ((levels + c1) * (variances + c2));
  return (counts > 1).select(masses * similarities, 0.0).sum() / (counts > 1).select(masses, 0.0).sum();
}

Score run_random_logit(Probe& probe, Options& options, const Scored& scored) {
  applies_if(probe.classes() > 1, "the model has no other class");
  applies_if(probe.features().count() > 1, "one feature has no structure");
  const Index drawn = Random(stream_for(probe, options), 0).below(probe.classes() - 1);
  options.settle("class", drawn + (drawn >= probe.target().index ? 1 : 0));
  const Index other_class = options.count("class");
  applies_if(other_class < probe.classes() && other_class != probe.target().index,
             "class {} is the target, or does not exist", other_class);
  const bool is_gaussian = options.is("window", "gaussian");
  options.settle("scale", is_gaussian ? "none" : "each");
  if (scored.method == nullptr) return {.reason = kFixedMapReason};

  Probe& other =
      remembered(probe, fmt::format("class {}", other_class), [&] { return probe_for_class(probe, other_class); });
  const Vector counted = indicator_of(compared_features(probe, options, *scored.attribution), probe.features().count());
  const auto laid_out = [&](const Vector& values) -> Eigen::ArrayXXd {
    return (options.is("shape", "flat") ? std::nullopt : plane_of(probe, values)).value_or(values.transpose());
  };
  const auto picture = [&](const Vector& values) {
    const Vector kept = values.cwiseProduct(counted);
    return laid_out(options.is("scale", "each") ? scaled_by_max(kept) : kept);
  };
  const Vector again = explain(other, reseeded_if_control(*scored.method, 0)).values;
  return {.value = structural_similarity(picture(*scored.attribution), picture(again),
                                         (laid_out(counted) > 0).cast<double>(), is_gaussian)};
}

}  // namespace

ScoreKind random_logit_score() {
  return {.about = {"random_logit",
                    "structural similarity with the method's map for another class",
                    {count_option("class", "auto", "auto draws one for each input", 0),
                     word_option("shape", {"plane", "flat"}, "flat takes the map as one line"),
                     word_option("window", {"uniform", "gaussian"}, "of 7, or of 11 with a spread of 1.5"),
                     word_option("scale", {"auto", "each", "none"},
                                 "each divides a map by its largest size; auto does so with the uniform window"),
                     inert_option(), seed_option()},
                    {},
                    /*revision=*/2},
          .higher_is_better = false,
          .work = [](const Probe& probe, const Options&,
                     const MethodChoice* method) { return method != nullptr ? work_of(probe, *method) : 0; },
          .run = run_random_logit,
          .of = Of::kExplainer,
          .family = Family::kRandomisation,
          .paper = "Sixt et al., 2020"};
}

}  // namespace incompat::detail
