// E|phi - reference(x + noise)|^2, with a check for heavy tails, which would make its intervals too narrow.
#include <unordered_set>

#include "io/npy.hpp"
#include "metrics/built_in.hpp"
#include "support/hash.hpp"

namespace incompat::detail {
namespace {

using Take = Method::Take;

/// The kurtosis of the maps is E|map - mean|^4 over the square of E|map - mean|^2. A network's logit gives under 2, and
/// its probability from 9 to several hundred.
constexpr double kLightKurtosis = 2.5;

/// A sample is large enough to have met the rare maps if it has this many draws, in all and for each unit of kurtosis.
constexpr double kLargeSample = 1000;
constexpr double kDrawsPerKurtosis = 100;

/// Estimates how heavy the tails of a stream of maps are. It keeps only each map's distance from the running mean.
class TailEstimator {
 public:
  void add(const Vector& map) {
    if (count_ == 0) mean_ = map;
    count_ += 1;
    distances_.push_back((map - mean_).stableNorm() * std::sqrt((count_ - 1) / count_));
    mean_ += (map - mean_) / count_;
    repeats_ = !seen_.insert(hash_bytes(bytes_of(map.data(), map.size()))).second || repeats_;
  }

  /// A small sample that missed the rare maps looks light-tailed, so the kind of model decides instead. A probability
  /// spans orders of magnitude, and a model without gradients may jump, as trees do. Repeated maps show that it does.
  [[nodiscard]] Tails tails(bool may_jump, bool is_probability) const {
    const double seen = kurtosis();
    const bool all_zero = seen == 0 && mean_.isZero(0);
    if (count_ < 2 || all_zero || count_ >= std::max(kLargeSample, kDrawsPerKurtosis * seen)) return Tails::kLight;
    if (may_jump) return is_probability || repeats_ ? Tails::kHidden : Tails::kHeavy;
    return is_probability || seen > kLightKurtosis ? Tails::kHeavy : Tails::kLight;
  }

 private:
  /// Returns 0 if all maps are equal.
  [[nodiscard]] double kurtosis() const {
    Eigen::ArrayXd distances = Eigen::Map<const Vector>(distances_.data(), std::ssize(distances_));
    if (distances.maxCoeff() == 0) return 0;
    distances /= distances.maxCoeff();
    return (count_ - 1) * distances.pow(4).sum() / std::pow(distances.square().sum(), 2);
  }

  double count_ = 0;
  Vector mean_;
  std::vector<double> distances_;
  std::unordered_set<std::uint64_t> seen_;
  bool repeats_ = false;
};

void notify_of_tails(Probe& probe, Tails tails) {
  if (tails == Tails::kLight) return;
  probe.notice(
      fmt::format("The minimum of sensitivity has no interval, and its pairs have {}: on this model a few rare "
                  "noisy copies may outweigh the rest. Thousands of samples can settle that.",
                  tails == Tails::kHeavy ? "intervals of twice the usual width" : "none either"));
}

void explain_nearby(Probe& probe, const Options& options, const MethodChoice& method, const Take& take) {
  const Index count = options.count("samples");
  const InputFill noisy =
      noisy_inputs(probe, stream_for(probe, options), options.number("sigma") * noise_units(probe, NoiseUnit::kRange));
  require_abilities(*method.entry, probe.abilities());
  if (method.entry->run_nearby) return method.entry->run_nearby(probe, method.options, count, noisy, take);
  Eigen::RowVectorXd moved(probe.input().values.size());
  for (Index i = 0; i < count; ++i) {
    noisy(i, moved);
    Probe nearby = probe.moved_to(moved);
    take(i, explain(nearby, method).values);
  }
}

/// Reads the reference from a file: either one map, or its maps at noisy copies of the input along the first axis.
void read_nearby(const Probe& probe, const std::string& path, const Take& take) {
  const Array maps = read_array(path, probe.options().encoding);
  try {
    take(0, pooled(probe, maps));
  } catch (const InvalidInput& error) {
    if (maps.shape.size() < 2 || maps.shape[0] == 0) throw error.after(path + ": ");
    for (Index i = 0; i < maps.shape[0]; ++i)
      take(i, concerning(path, [&] { return pooled(probe, item_of(maps, i)); }));
  }
}

SampledForm run_sensitivity(Probe& probe, Options& options) {
  const Reference reference = settled_reference(probe, options);
  const Index d = probe.features().count();
  GroupSums sums(d, {});
  sums.rows_per_draw = d;
  TailEstimator estimator;
  const Take take = [&](Index i, const Vector& map) {
    sums.cross.col(sums.count(i, map.norm())) += map;
    estimator.add(map);
  };
  double rounding = 0;
  if (reference.method) {
    const double value_rounding =
        rounding_during(probe, [&] { explain_nearby(probe, options, *reference.method, take); });
    if (reference.method->entry->values_are_effects) rounding = value_rounding * std::sqrt(static_cast<double>(d));
  } else {
    read_nearby(probe, reference.file.string(), take);
  }
  if (options.number("sigma") > 0) {
    sums.tails =
        estimator.tails(!reference.method || !probe.abilities().gradients, probe.target().output == "probability");
  }
  notify_of_tails(probe, sums.tails);
  const SampledForm form = with_known_matrix(structured_curvature({.diagonal = Vector::Ones(d)}, d), std::move(sums));
  return !reference.method && form.draws() == 1 ? SampledForm(form.form()) : form.with_rounding(rounding);
}

}  // namespace

Metric sensitivity_metric() {
  return {.about = {.name = "sensitivity",
                    .summary = "distance to a reference explainer at noisy copies of the input; never ranks methods",
                    .options = {reference_option(),
                                number_option("sigma", 0.1, "the noise, as a share of the input's range", 0, 1e9),
                                unquoted(count_option("samples", 32, "noisy copies")), seed_option()},
                    .needs = {.entries = true, .noise = true}},
          .ranks_methods = false,
          .work = [](const Probe& probe,
                     const Options& options) { return options.number("samples") * work_of_reference(probe, options); },
          .run = run_sensitivity};
}

}  // namespace incompat::detail
