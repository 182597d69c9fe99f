// How few features hold an attribution's size.
#include "metrics/metric.hpp"

namespace incompat::detail {
namespace {

double gini(Vector shares) {
  std::sort(shares.data(), shares.data() + shares.size());
  const auto d = static_cast<double>(shares.size());
  return shares.dot(Vector::LinSpaced(shares.size(), 1 - d, d - 1)) / d;
}

double entropy(const Vector& shares) {
  return 0 - (shares.array() > 0).select(shares.array() * shares.array().log(), 0.0).sum();
}

Score run(Probe& /*probe*/, Options& options, const Scored& scored) {
  const Vector size = scored.attribution->cwiseAbs();
  if (size.sum() == 0) return {.reason = "the attribution is zero everywhere"};
  return {.value = options.name() == "entropy" ? entropy(size / size.sum()) : gini(size / size.sum())};
}

double work(const Probe& /*probe*/, const Options& /*options*/, const std::string& /*method*/) { return 0; }

}  // namespace

ScoreKind gini_sparseness_score() {
  return {{"gini_sparseness", "the Gini index of the absolute values; higher is better", {}}, true, work, run};
}

ScoreKind entropy_score() {
  return {{"entropy", "of the absolute values' shares, in nats; lower is better", {}}, false, work, run};
}

}  // namespace incompat::detail
