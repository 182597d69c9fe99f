#include "analysis/joint_share.hpp"

#include "analysis/jackknife.hpp"

namespace incompat::detail {

std::optional<JointShare> JointShare::of(std::span<const SampledForm> forms, const Sampling& sampling) {
  const auto lacks_gain = [](const SampledForm& form) { return !has_gain(form.form()); };
  if (sampling.says_nothing() || std::ranges::any_of(forms, lacks_gain)) return std::nullopt;
  const Index count = std::ssize(forms);
  const Index groups = std::ssize(sampling.groups);
  JointShare share;
  share.weights_.resize(count);
  share.gain_errors_ = Matrix::Zero(groups, count);
  for (Index i = 0; i < count; ++i) {
    double gain = forms[i].form().gain();
    if (forms[i].draws() > 0) {
      Vector without(groups);
      for (Index k = 0; k < groups; ++k) without[k] = without_group(forms[i], sampling.groups[k]).gain();
      const Vector pseudo = pseudo_values(gain, without);
      const Estimate estimate = mean_of(pseudo);
      if (!(estimate.low > 0)) return std::nullopt;
      gain = estimate.value;
      share.gain_errors_.col(i) = pseudo.array() / gain - 1;
      share.doubt_ = std::max(share.doubt_, std::pow(1 - estimate.low / gain, 2));
    }
    share.weights_[i] = 1 / gain;
    share.rounding_ += loss_to_rounding(forms[i].form()) / gain / static_cast<double>(count);
  }
  return share;
}

JointShare::Found JointShare::from(const Vector& regrets, const Matrix& regrets_without,
                                   const Sampling& sampling) const {
  const auto bounded = [](double share) { return std::clamp(share, 0.0, 1.0); };
  const Vector weights = weights_ / static_cast<double>(weights_.size());
  if (sampling.groups.empty()) {
    const double loss = bounded(weights.dot(regrets));
    return {.value = 1 - loss, .loss = {{loss, loss, loss}, rounding_}};
  }
  Vector losses = Vector::Zero(regrets_without.rows());
  for (Index i = 0; i < weights.size(); ++i) {
    const Vector part = weights[i] * pseudo_values(regrets[i], regrets_without.col(i));
    losses += part - std::max(0.0, part.mean()) * gain_errors_.col(i);
  }
  // As in Fieller's interval, a doubtful denominator widens the whole.
  losses = sampling.allowing_for_tails(losses.mean() + (losses.array() - losses.mean()) / std::sqrt(1 - doubt_));
  Estimate loss = mean_of(losses);
  if (loss.low <= rounding_) loss.low = std::min(loss.low, 0.0);
  return {.value = bounded(1 - loss.value),
          .estimate = Estimate{bounded(1 - loss.value), bounded(1 - loss.high), bounded(1 - loss.low)},
          .pseudo_values = 1 - losses.array(),
          .loss = {loss, rounding_}};
}

}  // namespace incompat::detail
