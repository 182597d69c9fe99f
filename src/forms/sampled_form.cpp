#include "forms/sample.hpp"
#include "forms/structure.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {

double Sample::weight_of(GroupSet groups) const {
  double weight = 0;
  for (int group = 0; group < kGroups; ++group) weight += groups[group] ? facts_.group_weights[group] : 0;
  return weight;
}

QuadraticForm Sample::without(int group, const QuadraticForm& whole) const {
  const GroupSet others = GroupSet().set().reset(group);
  if (facts_.group_weights[group] == 0 || weight_of(others) == 0) return whole;
  if (facts_.sampled_matrix && whole.dimension() > kSmallForm) return form_from(others);
  const std::scoped_lock lock(mutex_);
  auto& kept = kept_.at(group);
  if (!kept) kept = form_from(others);
  return *kept;
}

QuadraticForm without_group(const SampledForm& form, int group) {
  return form.sample() == nullptr ? form.form() : form.sample()->without(group, form.form());
}

double share_of(const SampledForm& form, int group) {
  if (form.sample() == nullptr) return 0;
  const Vector& weights = form.sample()->facts().group_weights;
  return weights[group] / weights.sum();
}

int groups_in(const SampledForm& form) {
  if (form.sample() == nullptr) return kGroups;
  return static_cast<int>((form.sample()->facts().group_weights.array() > 0).count());
}

bool is_thin(const SampledForm& form) {
  return form.sample() != nullptr && form.sample()->fewest_rows() < kRowsPerFeature * form.form().dimension();
}

int group_of(std::int64_t label) { return static_cast<int>((label % kGroups + kGroups) % kGroups); }

Sample::Facts facts_of_targets(const Vector& targets, bool sampled_matrix) {
  Sample::Facts facts{.draws = targets.size(), .rows = targets.size(), .sampled_matrix = sampled_matrix};
  for (Index i = 0; i < facts.draws; ++i) {
    facts.group_weights[group_of(i)] += 1;
    facts.group_squares[group_of(i)] += targets[i] * targets[i];
  }
  return facts;
}

Order draws_in_groups(GroupSet groups, Index draws) {
  Order chosen = indices_below(draws);
  std::erase_if(chosen, [&](Index draw) { return !groups[group_of(draw)]; });
  return chosen;
}

Tails tails_of(const SampledForm& form) {
  return form.sample() == nullptr ? Tails::kLight : form.sample()->facts().tails;
}

}  // namespace detail

SampledForm::SampledForm(QuadraticForm exact) : form_(std::move(exact)) {}

SampledForm::SampledForm(std::shared_ptr<const detail::Sample> sample)
    : sample_(std::move(sample)), form_(sample_->form_from(detail::GroupSet().set())) {}

Index SampledForm::draws() const { return sample_ ? sample_->facts().draws : 0; }

bool SampledForm::has_sampled_matrix() const { return sample_ && sample_->facts().sampled_matrix; }

bool SampledForm::underdetermined() const {
  return starved() || (has_sampled_matrix() && sample_->facts().rows < detail::kRowsPerFeature * form_.dimension());
}

bool SampledForm::starved() const {
  if (!has_sampled_matrix()) return marked_starved_;
  const detail::Sample::Facts& facts = sample_->facts();
  const Index d = form_.dimension();
  if (facts.rows < detail::kRowsPerFeature * d) return false;  // too few even if all of them counted
  return marked_starved_ || facts.rows - facts.idle_rows < detail::kTellingRowsPerFeature * d;
}

SampledForm SampledForm::marked_starved() const {
  SampledForm result = *this;
  result.marked_starved_ = true;
  return result;
}

SampledForm SampledForm::with_rounding(double error) const {
  detail::require(error >= 0 && std::isfinite(error), "the rounding error is {}. It must be finite and not negative.",
                  error);
  SampledForm result = *this;
  result.form_ = detail::with_target_rounding(form_, error);
  return result;
}

}  // namespace incompat
