// Attributions fitted to the forms: each metric's optimum, the joint optimum, and the best mixture of the methods.
#include <numeric>

#include "analysis/jackknife.hpp"
#include "forms/structure.hpp"
#include "study/case.hpp"
#include "study/held_out.hpp"

namespace incompat::detail {
namespace {

class Fitter {
 public:
  Fitter(const Case& study, const AnalysisOptions& options)
      : study_(&study),
        joint_weights_(weights_for(study, options)),
        mixture_weights_(joint_weights_),
        active_(study.features) {
    std::iota(active_.begin(), active_.end(), 0);
    if (study.probe != nullptr) active_ = study.probe->active(study.probe->features());
    for (Index i = 0; i < mixture_weights_.size() && options.weights.empty(); ++i) {
      if (!study.metrics[i].ranks_methods()) mixture_weights_[i] = 0;
    }
    for (const MethodCase& method : study.methods) {
      if (!method.is_control() && (study.mixture_sensitivity == 0 || method.changes.size() > 0))
        members.push_back(&method);
    }
    if (members.size() < 2 || mixture_weights_.isZero(0)) members.clear();
    columns_.resize(std::ssize(active_), std::ssize(members));
    for (Index m = 0; m < columns_.cols(); ++m) columns_.col(m) = members[m]->attribution.values(active_);
    if (!members.empty() && study.mixture_sensitivity > 0) own_sensitivity_ = sensitivity_form();
  }

  struct Fit {
    std::vector<Vector> attributions;  ///< the optima, the joint optimum, and the mixture if there is one
    Vector shares;
  };

  /// Inert features are held at 0. Left free, they would serve the fit as an intercept.
  [[nodiscard]] Fit fit(std::vector<QuadraticForm> forms) const {
    Fit fit{{forms.size() + (members.empty() ? 1 : 2), Vector::Zero(study_->features)},
            Vector::Constant(columns_.cols(), 1 / static_cast<double>(columns_.cols()))};
    if (active_.empty()) return fit;
    for (std::size_t i = 0; i < forms.size(); ++i) {
      if (std::ssize(active_) < study_->features) forms[i] = on_features(forms[i], active_);
      fit.attributions[i](active_) = forms[i].optimum();
    }
    fit.attributions[forms.size()](active_) = weighted_sum(forms, joint_weights_).optimum();
    if (members.empty()) return fit;
    std::vector<QuadraticForm> small;
    std::vector<double> weights;
    for (Index i = 0; i < mixture_weights_.size(); ++i) {
      if (mixture_weights_[i] == 0) continue;
      small.push_back(forms[i].restricted(columns_));
      weights.push_back(mixture_weights_[i]);
    }
    if (own_sensitivity_) {
      small.push_back(*own_sensitivity_);
      weights.push_back(study_->mixture_sensitivity);
    }
    fit.shares =
        best_convex_weights(weighted_sum(small, Eigen::Map<const Vector>(weights.data(), std::ssize(weights))));
    fit.attributions.back()(active_) = columns_ * fit.shares;
    return fit;
  }

  [[nodiscard]] Json weights_json(bool of_mixture) const {
    Json json = Json::object();
    for (Index i = 0; i < joint_weights_.size(); ++i) {
      json[study_->metrics[i].name] = of_mixture ? mixture_weights_[i] : joint_weights_[i];
    }
    return json;
  }

  [[nodiscard]] Json own_sensitivity(const Vector& shares) const {
    return own_sensitivity_ ? Json((*own_sensitivity_)(shares)) : Json();
  }

  std::vector<const MethodCase*> members;

 private:
  /// The mean squared change of a mixture under noise is a quadratic form of its shares.
  [[nodiscard]] QuadraticForm sensitivity_form() const {
    FormBuilder builder(columns_.cols());
    for (Index draw = 0; draw < members[0]->changes.rows(); ++draw) {
      Matrix changes(columns_.rows(), columns_.cols());
      for (Index m = 0; m < changes.cols(); ++m) changes.col(m) = members[m]->changes.row(draw)(active_);
      builder.add(changes, Vector(Vector::Zero(changes.rows())));
    }
    return builder.build();
  }

  const Case* study_;
  Vector joint_weights_;
  Vector mixture_weights_;
  Order active_;
  Matrix columns_;
  std::optional<QuadraticForm> own_sensitivity_;
};

/// By attribution, then metric.
std::vector<std::vector<HeldOut>> held_out_scores(const Case& study, const Fitter& fitter, std::size_t count) {
  std::vector<SampledForm> sampled;
  std::vector<HeldOut> empty;
  for (const MetricCase& metric : study.metrics) {
    if (groups_in(metric.form) > 1) sampled.push_back(metric.form);
    empty.emplace_back(metric.form);
  }
  std::vector<std::vector<HeldOut>> scores(count, empty);
  for (const int group : groups_to_leave_out(sampled)) {
    std::vector<QuadraticForm> forms;
    for (const MetricCase& metric : study.metrics) forms.push_back(without_group(metric.form, group));
    const std::vector<Vector> fitted = fitter.fit(forms).attributions;
    for (std::size_t i = 0; i < forms.size(); ++i) {
      for (std::size_t a = 0; a < count && share_of(study.metrics[i].form, group) > 0; ++a) {
        scores[a][i].add(group, study.metrics[i].form.form()(fitted[a]), forms[i](fitted[a]));
      }
    }
  }
  return scores;
}

}  // namespace

std::vector<Takeaway> add_takeaways(const Case& study, const AnalysisOptions& options, Entry& entry) {
  entry.json["takeaways"] = Json::array();
  if (!study.compare || study.metrics.empty()) return {};
  const Fitter fitter(study, options);
  std::vector<QuadraticForm> forms;
  for (const MetricCase& metric : study.metrics) forms.push_back(metric.form.form());
  const auto [fitted, shares] = fitter.fit(forms);
  const auto held_out = held_out_scores(study, fitter, fitted.size());

  std::vector<Takeaway> takeaways;
  for (std::size_t a = 0; a < fitted.size(); ++a) {
    const bool is_mixture = a > forms.size();
    std::string name = is_mixture ? "mixture" : "joint";
    if (a < forms.size()) name = "optimum-" + study.metrics[a].name;
    Json json{{"name", name}, {"file", entry.add_array("takeaways", name, Array::of(fitted[a]))}};
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const double plain = forms[i](fitted[a]);
      json["scores"][study.metrics[i].name] = held_out[a][i].value(plain);
      json["fitted_scores"][study.metrics[i].name] = plain;
    }
    if (a >= forms.size()) json["weights"] = fitter.weights_json(is_mixture);
    for (Index m = 0; is_mixture && m < shares.size(); ++m) json["shares"][fitter.members[m]->name] = shares[m];
    if (is_mixture) json["own_sensitivity"] = fitter.own_sensitivity(shares);
    entry.json["takeaways"].push_back(std::move(json));
    takeaways.push_back({std::move(name), fitted[a]});
  }
  return takeaways;
}

}  // namespace incompat::detail
