// Sampled forms that are made from others. Sums, multiples and restrictions are linear, so making one from any choice
// of the sources' groups gives the result on those groups, and the jackknife goes on working.
#include <algorithm>

#include "forms/sample.hpp"
#include "io/npy.hpp"

namespace incompat {
namespace detail {
namespace {

QuadraticForm on_groups(const SampledForm& form, GroupSet groups) {
  if (form.sample() == nullptr || groups.all() || form.sample()->weight_of(groups) == 0) return form.form();
  if (groups.count() + 1 < kGroups) return form.sample()->form_from(groups);
  return without_group(form, std::countr_one(groups.to_ulong()));
}

/// A sampled matrix is less sure than a known one. Otherwise the sample with fewer non-empty rows is less sure.
bool is_less_sure(const Sample::Facts& one, const Sample::Facts& other) {
  if (one.sampled_matrix != other.sampled_matrix) return one.sampled_matrix;
  return one.rows - one.idle_rows < other.rows - other.idle_rows;
}

/// Returns the facts of the least sure source, with the groups of all sources.
Sample::Facts facts_of(const std::vector<SampledForm>& sources) {
  std::vector<Sample::Facts> all;
  for (const SampledForm& source : sources) {
    if (source.sample() != nullptr) all.push_back(source.sample()->facts());
  }
  Sample::Facts facts = std::ranges::min(all, is_less_sure);
  Vector shares = Vector::Zero(kGroups);
  Vector squares = Vector::Zero(kGroups);
  for (const Sample::Facts& one : all) {
    shares += one.group_weights / one.group_weights.sum();
    squares += one.group_squares / one.group_weights.sum();
    facts.tails = std::max(facts.tails, one.tails);
  }
  // A source whose draws fill a single group has an error that nothing shows, and then so has the result.
  const auto is_one_group = [](const Sample::Facts& one) { return (one.group_weights.array() > 0).count() < 2; };
  const auto undivided = std::ranges::find_if(all, is_one_group);
  facts.group_weights = undivided == all.end() ? shares : undivided->group_weights;
  facts.group_squares = squares;
  return facts;
}

class DerivedSample : public Sample {
 public:
  DerivedSample(std::vector<SampledForm> sources, QuadraticForm whole)
      : Sample(facts_of(sources)), sources_(std::move(sources)), whole_(std::move(whole)) {}

  QuadraticForm form_from(GroupSet groups) const final {
    if (groups.all()) return whole_;
    std::vector<QuadraticForm> parts;
    for (const SampledForm& source : sources_) parts.push_back(on_groups(source, groups));
    QuadraticForm form = derive(parts);
    if (facts().sampled_matrix) return form;
    // Every choice of groups has the same matrix. Sharing it lets a pair reuse its modes.
    return solved_form(whole_.state().A, form.b(), form.c(), form.optimum(), form.minimum());
  }

  std::vector<SampledForm> sources() const final { return sources_; }

  Index fewest_rows() const final {
    Index fewest = facts().rows;
    for (const SampledForm& source : sources_) {
      if (source.sample() != nullptr) fewest = std::min(fewest, source.sample()->fewest_rows());
    }
    return fewest;
  }

 private:
  [[nodiscard]] virtual QuadraticForm derive(const std::vector<QuadraticForm>& parts) const = 0;

  std::vector<SampledForm> sources_;
  QuadraticForm whole_;
};

class SumOfSamples final : public DerivedSample {
 public:
  SumOfSamples(std::vector<SampledForm> terms, Vector weights, QuadraticForm whole)
      : DerivedSample(std::move(terms), std::move(whole)), weights_(std::move(weights)) {}

  [[nodiscard]] const Vector& weights() const { return weights_; }

  void store(FormArrays& arrays) const override { arrays["source_weights"] = encode_npy(Array::of(weights_)); }

 private:
  QuadraticForm derive(const std::vector<QuadraticForm>& parts) const override { return weighted_sum(parts, weights_); }

  Vector weights_;
};

class MappedSample final : public DerivedSample {
 public:
  MappedSample(const SampledForm& source, FormMap map)
      : DerivedSample({source}, map.apply(source.form())), map_(std::move(map)) {}

  void store(FormArrays& arrays) const override { map_.store(arrays); }

 private:
  QuadraticForm derive(const std::vector<QuadraticForm>& parts) const override { return map_.apply(parts.at(0)); }

  FormMap map_;
};

/// The terms of a sum, none of which is a sum itself. A total that grows in a loop thus never nests.
struct Terms {
  std::vector<SampledForm> forms;
  std::vector<double> weights;

  void add(const SampledForm& form, double weight) {
    if (weight == 0) return;
    if (const auto* sum = dynamic_cast<const SumOfSamples*>(form.sample())) {
      const std::vector<SampledForm> inner = sum->sources();
      for (Index i = 0; i < std::ssize(inner); ++i) add(inner[i], weight * sum->weights()[i]);
      return;
    }
    const auto is_same = [&](const SampledForm& known) { return &known.form().state() == &form.form().state(); };
    if (const auto known = std::ranges::find_if(forms, is_same); known != forms.end()) {
      weights[known - forms.begin()] += weight;
    } else {
      forms.push_back(form);
      weights.push_back(weight);
    }
  }
};

}  // namespace

QuadraticForm half_of(const SampledForm& form, int half) {
  const GroupSet even(0x55555);
  return on_groups(form, half == 0 ? even : ~even);
}

SampledForm mapped(const SampledForm& form, FormMap map) {
  if (form.sample() == nullptr) return map.apply(form.form());
  const SampledForm result(std::make_shared<MappedSample>(form, std::move(map)));
  return form.is_marked_starved() ? result.marked_starved() : result;
}

}  // namespace detail

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

SampledForm SampledForm::restricted(const Matrix& basis, const Vector& offset) const {
  if (sample_ == nullptr) return form_.restricted(basis, offset);
  const auto plane = std::make_shared<const std::pair<Matrix, Vector>>(basis, offset);
  return mapped(*this,
                {.apply = [plane](const QuadraticForm& form) { return form.restricted(plane->first, plane->second); },
                 .store =
                     [plane](FormArrays& arrays) {
                       arrays["source_basis"] = encode_npy(Array::of_matrix(plane->first));
                       arrays["source_offset"] = encode_npy(Array::of(plane->second));
                     }});
}

SampledForm weighted_sum(std::span<const SampledForm> forms, const Vector& weights) {
  std::vector<QuadraticForm> plain;
  for (const SampledForm& form : forms) plain.push_back(form.form());
  const QuadraticForm whole = weighted_sum(plain, weights);

  Terms terms;
  bool is_starved = false;
  for (Index i = 0; i < std::ssize(forms); ++i) {
    const double weight = weights.size() == 0 ? 1 : weights[i];
    terms.add(forms[i], weight);
    is_starved = is_starved || (weight > 0 && forms[i].is_marked_starved());
  }
  if (std::ranges::all_of(terms.forms, [](const SampledForm& term) { return term.sample() == nullptr; })) return whole;
  const SampledForm sum(std::make_shared<SumOfSamples>(
      std::move(terms.forms), Vector::Map(terms.weights.data(), std::ssize(terms.weights)), whole));
  return is_starved ? sum.marked_starved() : sum;
}

SampledForm operator+(const SampledForm& first, const SampledForm& second) {
  return weighted_sum(std::array{first, second});
}

SampledForm operator*(double factor, const SampledForm& form) {
  return weighted_sum({&form, 1}, Vector::Constant(1, factor));
}

}  // namespace incompat
