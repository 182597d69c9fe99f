// Under completeness, the attributions that reach the scores' bests are made complete too.
//
// The bests are over all attributions. Most scores ignore a positive multiple or an even shift, so a complete
// attribution reaches them as well. Which of the two serves depends on the scores, so both are tried.
#include "study/study.hpp"

namespace incompat::detail {
namespace {

/// Two values count as equal if they differ by less than this fraction.
constexpr double kSameValue = 1e-6;

class Completer {
 public:
  Completer(Probe& probe, const Request& request, const FormSet& forms)
      : probe_(&probe), request_(&request), forms_(&forms) {}

  void complete(const std::vector<std::string>& scores, Vector& attribution) {
    if (attribution.size() == 0) return;
    for (const Vector& candidate : candidates_for(attribution)) {
      const auto is_kept = [&](const std::string& name) { return keeps_score(name, attribution, candidate); };
      if (std::ranges::all_of(scores, is_kept)) {
        attribution = candidate;
        return;
      }
    }
    incomplete_.push_back(name_of_best(scores));
  }

  [[nodiscard]] const std::vector<std::string>& incomplete() const { return incomplete_; }

 private:
  [[nodiscard]] std::vector<Vector> candidates_for(const Vector& attribution) const {
    const double total = forms_->completeness.value().total();
    std::vector<Vector> candidates{forms_->completed(attribution)};
    // A centred attribution's sum is only rounding error, so it must not be scaled up to the total.
    const bool has_sum = std::abs(attribution.sum()) > kSameValue * attribution.lpNorm<1>();
    if (const double factor = total / attribution.sum(); has_sum && factor > 0) {
      candidates.insert(candidates.begin(), factor * attribution);
    }
    // Stretching only the side that has the total's sign keeps the order, also against the inert features' zeros.
    const Vector with_total = (attribution.array() * total > 0).select(attribution, 0.0);
    const Vector against = attribution - with_total;
    if (!with_total.isZero(0))
      candidates.emplace_back(against + (total - against.sum()) / with_total.sum() * with_total);
    return candidates;
  }

  bool keeps_score(const std::string& name, const Vector& best, const Vector& candidate) {
    const auto kind = std::ranges::find(request_->scores, name, &ScoreChoice::label);
    const auto value_of = [&](const Vector& values) -> double {
      if (kind != request_->scores.end()) return score(*probe_, *kind, {&values}).value.value_or(NAN);
      return std::ranges::find(forms_->metrics, name, &MeasuredMetric::name)->form.form()(values);
    };
    const double expected = value_of(best);
    return std::abs(value_of(candidate) - expected) <= kSameValue * std::abs(expected);
  }

  Probe* probe_;
  const Request* request_;
  const FormSet* forms_;
  std::vector<std::string> incomplete_;
};

}  // namespace

std::vector<std::string> complete_bests(Probe& probe, const Request& request, const FormSet& forms,
                                        Tradeoffs& tradeoffs) {
  Completer completer(probe, request, forms);
  for (Ceiling& ceiling : tradeoffs.ceilings) completer.complete({ceiling.score}, ceiling.attribution);
  for (Tradeoff& pair : tradeoffs.pairs) completer.complete(pair.scores, pair.attribution);
  if (tradeoffs.all) completer.complete(tradeoffs.all->scores, tradeoffs.all->attribution);
  return completer.incomplete();
}

}  // namespace incompat::detail
