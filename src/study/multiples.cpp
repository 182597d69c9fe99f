#include "study/multiples.hpp"

#include "analysis/jackknife.hpp"

namespace incompat::detail {

std::vector<int> groups_of(const FormSet& forms) {
  // A form whose draws fill one group has none to spare, and is taken as it is.
  std::vector<SampledForm> divisible;
  for (const MeasuredMetric& metric : forms.metrics) {
    if (groups_in(metric.form) > 1) divisible.push_back(metric.form);
  }
  return groups_to_leave_out(divisible);
}

void BestMultiples::Parabola::add(const Parabola& other, double weight) {
  square += weight * other.square;
  linear += weight * other.linear;
  constant += weight * other.constant;
}

Vector BestMultiples::Jackknifed::pseudo_values_of(const std::function<double(const Parabola&)>& read) const {
  return pseudo_values(read(whole),
                       Vector::NullaryExpr(std::ssize(without), [&](Index k) { return read(without[k]); }));
}

BestMultiples::BestMultiples(const Measurements& measured)
    : measured_(&measured), groups_(groups_of(measured.forms)), methods_(measured.methods.size()) {
  if (methods_.empty()) return;
  for (const MeasuredMetric& metric : measured.forms.metrics) {
    const QuadraticForm& whole = metric.form.form();
    for (std::size_t m = 0; m < methods_.size(); ++m) {
      const Vector& phi = measured.methods[m].attribution.values;
      methods_[m].push_back({.whole = {curvature_of(whole).energy(phi), whole.b().dot(phi), whole.c()}});
    }
    // The loop over groups is the outer one, since a large form is factored anew for each.
    for (const int group : groups_) {
      const QuadraticForm form = without_group(metric.form, group);
      for (std::size_t m = 0; m < methods_.size(); ++m) {
        const Vector& phi = measured.methods[m].attribution.values;
        Jackknifed& along = methods_[m].back();
        const double square = metric.form.has_sampled_matrix() ? curvature_of(form).energy(phi) : along.whole.square;
        along.without.push_back({square, form.b().dot(phi), form.c()});
      }
    }
  }
}

bool BestMultiples::has_linear_part(const Vector& weights) const {
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0 && measured_->forms.metrics[i].form.form().gain() > 0) return true;
  }
  return false;
}

BestMultiples::Jackknifed BestMultiples::weighted(std::size_t method, const Vector& weights) const {
  Jackknifed sum{.without = std::vector<Parabola>(groups_.size())};
  for (Index i = 0; i < weights.size(); ++i) {
    const Jackknifed& along = methods_[method][i];
    sum.whole.add(along.whole, weights[i]);
    for (std::size_t k = 0; k < groups_.size(); ++k) sum.without[k].add(along.without[k], weights[i]);
  }
  return sum;
}

double BestMultiples::held_out_score(std::size_t method, std::size_t metric, const Jackknifed& fitted_to) const {
  const SampledForm& form = measured_->forms.metrics[metric].form;
  const Jackknifed& along = methods_[method][metric];
  HeldOut held_out(form);
  for (std::size_t k = 0; k < groups_.size(); ++k) {
    const double factor = fitted_to.without[k].best();
    held_out.add(groups_[k], along.whole.at(factor), along.without[k].at(factor));
  }
  return held_out.value(form.form()(fitted_to.whole.best() * measured_->methods[method].attribution.values));
}

ScoredMethod BestMultiples::scored(std::size_t method, const Vector& weights) const {
  const double squared_length = measured_->methods[method].attribution.values.squaredNorm();
  const bool scalable = has_linear_part(weights);
  if (!scalable && squared_length == 0) return {};
  const auto least = [&](const Parabola& along) {
    return scalable ? along.at(along.best()) : along.square / squared_length;
  };
  const Jackknifed sum = weighted(method, weights);
  ScoredMethod result{.value = least(sum.whole), .pseudo_values = sum.pseudo_values_of(least)};
  if (!scalable) return result;

  double total = 0;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) total += weights[i] * held_out_score(method, i, sum);
  }
  result.value = total;
  result.multiple = sum.whole.best();
  result.no_signal = has_no_signal(method, weights);
  return result;
}

bool BestMultiples::has_no_signal(std::size_t method, const Vector& weights) const {
  if (!has_linear_part(weights)) return false;
  const Jackknifed sum = weighted(method, weights);
  if (sum.whole.best() == 0 || groups_.empty()) return sum.whole.best() == 0;
  return mean_of(sum.pseudo_values_of(&Parabola::linear)).low <= 0;
}

bool BestMultiples::ties_all(const Vector& weights) const {
  Index only = 0;
  weights.maxCoeff(&only);
  const QuadraticForm& form = measured_->forms.metrics[only].form.form();
  return (weights.array() > 0).count() == 1 && form.rank() == 1 && form.dimension() > 1 && form.gain() > 0;
}

ScoredMethod BestMultiples::as_given(std::size_t method, const Vector& weights) const {
  // The value comes from the forms themselves, which keep the digits of a score near 0.
  double value = 0;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0)
      value += weights[i] * measured_->forms.metrics[i].form.form()(measured_->methods[method].attribution.values);
  }
  const auto unscaled = [](const Parabola& along) { return along.at(1); };
  return {.value = value, .pseudo_values = weighted(method, weights).pseudo_values_of(unscaled)};
}

std::optional<double> BestMultiples::multiple(std::size_t method, const Vector& weights) const {
  if (!has_linear_part(weights)) return std::nullopt;
  return weighted(method, weights).whole.best();
}

}  // namespace incompat::detail
