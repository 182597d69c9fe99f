// A quadratic form, such as an infidelity. Its best is its minimum, and its floor is the score of its optimum,
// shuffled.
#include "analysis/correlation.hpp"
#include "forms/structure.hpp"
#include "incompat/tradeoffs/solve.hpp"
#include "support/require.hpp"
#include "tradeoffs/attribution_builder.hpp"
#include "tradeoffs/candidates.hpp"

namespace incompat {
namespace detail {
namespace {

class FormObjective final : public Objective {
 public:
  FormObjective(const Probe& probe, std::string name, SampledForm form)
      : Objective(std::move(name), Better::kLower, probe), sampled_(std::move(form)) {
    const Order active = probe.active(probe.features());
    if (sampled_.underdetermined() || active.empty()) return;
    const QuadraticForm& whole = sampled_.form();
    QuadraticForm on_active = std::ssize(active) < whole.dimension() ? on_features(whole, active) : whole;
    if (on_active.gain() > 0) on_active_ = std::move(on_active);
  }

  /// The attribution is taken at its best positive multiple, as it is when methods are ranked on the form.
  std::optional<double> score(Probe& /*probe*/, const Vector& attribution) const override {
    const QuadraticForm& form = sampled_.form();
    return form.c() - form.gain() * std::pow(std::max(0.0, cosine_with_optimum(form, attribution)), 2);
  }

  Cost cost() const override { return {.is_free = true}; }
  Structure structure() const override { return {.form = on_active_ ? &*on_active_ : nullptr}; }

  void propose(TradeoffProblem& problem) const override {
    if (const auto optimum = tuned_attribution(problem)) problem.add(*optimum, problem.black_boxes(problem.all()));
  }

  /// The joint solvers make a form's compromises.
  void propose_compromises(TradeoffProblem& /*problem*/, const ObjectiveSet& /*set*/) const override {}

  std::optional<Estimate> floor(TradeoffProblem& problem) const override {
    if (!on_active_) return std::nullopt;
    const Vector optimum = on_active_->optimum();
    return sampled_floor(problem, *this, [&](Random& random, Index /*draw*/) {
      return problem.builder().spread_out(optimum(random.permutation(optimum.size())));
    });
  }

  std::optional<Best> best(const TradeoffProblem& problem) const override {
    Best found = Objective::best(problem).value_or(Best{});
    found.certainty = sampled_.draws() > 0 ? Certainty::kEstimated : Certainty::kExact;
    found.estimate = estimate_minimum(sampled_);
    return found;
  }

  std::optional<Outcome> obstacle(const TradeoffProblem& /*problem*/) const override {
    if (on_active_) return std::nullopt;
    return sampled_.underdetermined() ? Outcome::kTooFewDraws : Outcome::kNoSignal;
  }

  std::optional<Vector> tuned_attribution(const TradeoffProblem& problem) const override {
    return on_active_ ? std::optional(problem.builder().from_active(on_active_->optimum())) : std::nullopt;
  }

 private:
  SampledForm sampled_;
  std::optional<QuadraticForm> on_active_;  ///< empty where the form has no signal
};

}  // namespace
}  // namespace detail

std::shared_ptr<const Objective> objective(const Probe& probe, std::string name, SampledForm form) {
  detail::require(form.form().dimension() == probe.features().count(),
                  "the form '{}' has {} features, and the probe has {}. Give a form on the probe's features.", name,
                  form.form().dimension(), probe.features().count());
  return std::make_shared<detail::FormObjective>(probe, std::move(name), std::move(form));
}

}  // namespace incompat
