// How few features hold an attribution's size.
#include "metrics/common.hpp"

namespace incompat::detail {
namespace {

double gini(const Vector& unsorted) {
  Vector shares = unsorted;
  std::sort(shares.data(), shares.data() + shares.size());
  const auto d = static_cast<double>(shares.size());
  return shares.dot(Vector::LinSpaced(shares.size(), 1 - d, d - 1)) / d;
}

double entropy(const Vector& shares) {
  return 0 - (shares.array() > 0).select(shares.array() * shares.array().log(), 0.0).sum();
}

template <double (*Measure)(const Vector&)>
Score of_shares(Probe& /*probe*/, Options& /*options*/, const Scored& scored) {
  const Vector size = scored.attribution->cwiseAbs();
  if (size.sum() == 0) return {.reason = "the attribution is zero everywhere"};
  return {.value = Measure(size / size.sum())};
}

}  // namespace

ScoreKind gini_sparseness_score() {
  return {.about = {"gini_sparseness", "the Gini index of the absolute values; higher is better"},
          .higher_is_better = true,
          .run = of_shares<gini>,
          .of = ScoreKind::Of::kConcentration};
}

ScoreKind entropy_score() {
  return {.about = {"entropy", "of the absolute values' shares, in nats; lower is better"},
          .higher_is_better = false,
          .run = of_shares<entropy>,
          .of = ScoreKind::Of::kConcentration};
}

}  // namespace incompat::detail
