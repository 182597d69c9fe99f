// Attributions fitted to the forms: each metric's optimum, the joint optimum, and the best mixture of the methods.
#include "analysis/split.hpp"
#include "forms/structure.hpp"
#include "study/multiples.hpp"
#include "study/study.hpp"

namespace incompat::detail {
namespace {

struct Fit {
  std::vector<Vector> attributions;  ///< the optima, the joint optimum, and the mixture if there is one
  Vector shares;                     ///< of the mixture's members
};

/// Fits all the take-aways to one choice of draws. The jackknife refits them once for each group.
class Fitter {
 public:
  Fitter(const Measurements& measured, const Aims& aims)
      : features_(measured.forms.features),
        active_(measured.active),
        joint_weights_(weights_for(measured.forms, aims)),
        mixture_weights_(joint_weights_),
        sensitivity_weight_(aims.mixture_sensitivity) {
    // Unless the user asks for it, a metric that favours its own reference would only hand the mixture to that.
    for (Index i = 0; i < mixture_weights_.size() && aims.weights.empty(); ++i) {
      if (!measured.forms.metrics[i].ranks_methods) mixture_weights_[i] = 0;
    }
    for (const MeasuredMethod& method : measured.methods) {
      if (!method.control && (sensitivity_weight_ == 0 || method.changes.size() > 0)) members_.push_back(&method);
    }
    if (members_.size() < 2 || mixture_weights_.isZero(0)) members_.clear();
    columns_.resize(std::ssize(active_), std::ssize(members_));
    for (Index m = 0; m < columns_.cols(); ++m) columns_.col(m) = members_[m]->attribution.values(active_);
    if (!members_.empty() && sensitivity_weight_ > 0) own_sensitivity_ = sensitivity_form();
  }

  [[nodiscard]] const std::vector<const MeasuredMethod*>& members() const { return members_; }
  [[nodiscard]] const Vector& joint_weights() const { return joint_weights_; }
  [[nodiscard]] const Vector& mixture_weights() const { return mixture_weights_; }

  [[nodiscard]] std::optional<double> own_sensitivity(const Vector& shares) const {
    return own_sensitivity_ ? std::optional((*own_sensitivity_)(shares)) : std::nullopt;
  }

  /// Inert features are held at 0. Left free, they would serve the fit as an intercept.
  [[nodiscard]] Fit fit(std::vector<QuadraticForm> forms, const std::optional<Vector>& known_joint = {}) const {
    Fit fit{{forms.size() + (members_.empty() ? 1 : 2), Vector::Zero(features_)},
            Vector::Constant(columns_.cols(), 1 / static_cast<double>(columns_.cols()))};
    if (active_.empty()) return fit;
    for (std::size_t i = 0; i < forms.size(); ++i) {
      if (std::ssize(active_) < features_) forms[i] = on_features(forms[i], active_);
      fit.attributions[i](active_) = forms[i].optimum();
    }
    fit.attributions[forms.size()](active_) =
        known_joint ? *known_joint : weighted_sum(forms, joint_weights_).optimum();
    if (members_.empty()) return fit;
    fit.shares = best_shares(forms);
    fit.attributions.back()(active_) = columns_ * fit.shares;
    return fit;
  }

 private:
  [[nodiscard]] Vector best_shares(const std::vector<QuadraticForm>& forms) const {
    std::vector<QuadraticForm> of_shares;
    std::vector<double> weights;
    for (Index i = 0; i < mixture_weights_.size(); ++i) {
      if (mixture_weights_[i] == 0) continue;
      of_shares.push_back(forms[i].restricted(columns_));
      weights.push_back(mixture_weights_[i]);
    }
    if (own_sensitivity_) {
      of_shares.push_back(*own_sensitivity_);
      weights.push_back(sensitivity_weight_);
    }
    return best_convex_weights(weighted_sum(of_shares, Eigen::Map<const Vector>(weights.data(), std::ssize(weights))));
  }

  /// The mean squared change of a mixture under noise is a quadratic form of its shares.
  [[nodiscard]] QuadraticForm sensitivity_form() const {
    FormBuilder builder(columns_.cols());
    for (Index draw = 0; draw < members_[0]->changes.rows(); ++draw) {
      Matrix changes(columns_.rows(), columns_.cols());
      for (Index m = 0; m < changes.cols(); ++m) changes.col(m) = members_[m]->changes.row(draw)(active_);
      builder.add(changes, Vector(Vector::Zero(changes.rows())));
    }
    return builder.build();
  }

  Index features_;
  Order active_;
  Vector joint_weights_;
  Vector mixture_weights_;
  double sensitivity_weight_;
  std::vector<const MeasuredMethod*> members_;
  Matrix columns_;  ///< the members' attributions, on the active features
  std::optional<QuadraticForm> own_sensitivity_;
};

/// Returns, for each take-away and each metric, the score on the draws that it was not fitted to.
std::vector<std::vector<HeldOut>> held_out_scores(const FormSet& set, const Fitter& fitter, std::size_t takeaways) {
  std::vector<HeldOut> none_yet;
  for (const MeasuredMetric& metric : set.metrics) none_yet.emplace_back(metric.form);
  std::vector<std::vector<HeldOut>> scores(takeaways, none_yet);
  for (const int group : groups_of(set)) {
    std::vector<QuadraticForm> without;
    for (const MeasuredMetric& metric : set.metrics) without.push_back(without_group(metric.form, group));
    const std::vector<Vector> fitted = fitter.fit(without).attributions;
    for (std::size_t i = 0; i < without.size(); ++i) {
      const SampledForm& whole = set.metrics[i].form;
      for (std::size_t t = 0; t < takeaways && share_of(whole, group) > 0; ++t) {
        scores[t][i].add(group, whole.form()(fitted[t]), without[i](fitted[t]));
      }
    }
  }
  return scores;
}

/// A large pair's modes give its joint optimum, which spares factoring the sum.
std::optional<Vector> joint_from_modes(const Measurements& measured, const Vector& weights) {
  const FormSet& set = measured.forms;
  if (set.pairs.size() != 1 || set.features <= kSmallForm || std::ssize(measured.active) < set.features) return {};
  const Incompatibility& pair = set.pairs[0].finding.plain;
  if (pair.solver != Solver::kDense || !pair.converged || weights.minCoeff() == 0) return {};
  return pair.split().attribution({weights[0], weights[1]});
}

std::vector<NamedValue> by_metric(const FormSet& set, const Vector& values) {
  std::vector<NamedValue> named;
  for (Index i = 0; i < values.size(); ++i) named.push_back({set.metrics[i].name, values[i]});
  return named;
}

}  // namespace

std::vector<Takeaway> fit_takeaways(const Measurements& measured, const Aims& aims) {
  const FormSet& set = measured.forms;
  if (!aims.compare || set.metrics.empty()) return {};
  const Fitter fitter(measured, aims);
  std::vector<QuadraticForm> forms;
  for (const MeasuredMetric& metric : set.metrics) forms.push_back(metric.form.form());
  const Fit fit = fitter.fit(forms, joint_from_modes(measured, fitter.joint_weights()));

  std::vector<Takeaway> takeaways;
  for (const MeasuredMetric& metric : set.metrics) takeaways.push_back({.name = name_of_optimum(metric.name)});
  takeaways.push_back({.name = kJointName, .weights = by_metric(set, fitter.joint_weights())});
  if (!fitter.members().empty()) {
    Takeaway& mixture = takeaways.emplace_back(Takeaway{.name = kMixtureName,
                                                        .weights = by_metric(set, fitter.mixture_weights()),
                                                        .own_sensitivity = fitter.own_sensitivity(fit.shares)});
    for (Index m = 0; m < fit.shares.size(); ++m) mixture.shares.push_back({fitter.members()[m]->name, fit.shares[m]});
  }

  const std::vector<std::vector<HeldOut>> held_out = held_out_scores(set, fitter, takeaways.size());
  for (std::size_t t = 0; t < takeaways.size(); ++t) {
    takeaways[t].values = set.completed(fit.attributions[t]);
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const double on_all = forms[i](fit.attributions[t]);
      takeaways[t].scores.push_back({set.metrics[i].name, held_out[t][i].value(on_all)});
      takeaways[t].fitted_scores.push_back({set.metrics[i].name, on_all});
    }
  }
  return takeaways;
}

}  // namespace incompat::detail
