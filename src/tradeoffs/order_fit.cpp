#include "tradeoffs/order_fit.hpp"

#include <algorithm>
#include <numeric>

#include "forms/curvature.hpp"

namespace incompat::detail {
namespace {

constexpr int kPowerSteps = 12;

/// The power method falls short of the largest eigenvalue, and a step that is too long would not settle.
constexpr double kStepMargin = 1.1;

constexpr int kMostSteps = 100;
constexpr double kSettled = 1e-4;

/// A form whose curvature along 1 is under this fraction of its mean curvature ignores the level.
constexpr double kNoLevel = 1e-8;

/// Returns the nearest sequence that never rises, by merging adjacent violators into their mean.
Vector never_rising(const Vector& values) {
  struct Run {
    double sum;
    Index length;

    [[nodiscard]] double mean() const { return sum / static_cast<double>(length); }
  };
  std::vector<Run> runs;
  for (const double value : values) {
    Run run{value, 1};
    for (; !runs.empty() && runs.back().mean() < run.mean(); runs.pop_back()) {
      run = {run.sum + runs.back().sum, run.length + runs.back().length};
    }
    runs.push_back(run);
  }
  Vector result(values.size());
  Index first = 0;
  for (const Run& run : runs) {
    result.segment(first, run.length).setConstant(run.mean());
    first += run.length;
  }
  return result;
}

}  // namespace

OrderFit::OrderFit(std::vector<QuadraticForm> forms)
    : forms_(std::move(forms)), pull_(Vector::Zero(forms_.at(0).dimension())), target_(pull_) {
  const auto count = static_cast<double>(forms_.size());
  const auto features = static_cast<double>(pull_.size());
  for (const QuadraticForm& form : forms_) {
    const double scale = scales_.emplace_back(features / curvature_of(form).trace_or_one());
    pull_ += std::sqrt(scale / form.gain()) / count * form.b();
    target_ += form.optimum() / (std::sqrt(scale * form.gain()) * count);
  }
  const Vector ones = Vector::Ones(pull_.size());
  ignores_level_ = ones.dot(apply(ones)) < kNoLevel * features;
  SearchRandom random(0);
  Vector direction = Vector::NullaryExpr(pull_.size(), [&] { return random.uniform(); });
  for (int step = 0; step < kPowerSteps; ++step) {
    direction = apply(direction.normalized());
    largest_eigenvalue_ = direction.norm();
  }
}

Vector OrderFit::apply(const Vector& x) const {
  Vector sum = Vector::Zero(x.size());
  for (std::size_t i = 0; i < forms_.size(); ++i) sum += scales_[i] * curvature_of(forms_[i]).apply(x);
  return sum / static_cast<double>(forms_.size());
}

Vector OrderFit::projected(const Vector& values, const Order& order, std::optional<Index> above) const {
  Vector along = never_rising(values(order));
  if (above) {
    const Index below = along.size() - *above;
    // Where the level is free, moving it puts 0 in its place at no cost.
    if (ignores_level_)
      along.array() -= std::midpoint(along[std::max<Index>(0, *above - 1)], along[std::min(*above, along.size() - 1)]);
    along.head(*above) = along.head(*above).cwiseMax(0);
    along.tail(below) = along.tail(below).cwiseMin(0);
  }
  Vector result(values.size());
  result(order) = along;
  return result;
}

/// This is projected gradient descent with Nesterov's momentum. If A is a multiple of the identity, it starts at the
/// answer.
Vector OrderFit::fitted(const Order& order, std::optional<Index> above) const {
  Vector values = projected(target_, order, above);
  Vector ahead = values;
  for (int step = 0; step < kMostSteps; ++step) {
    const Vector next = projected(ahead - (apply(ahead) - pull_) / (kStepMargin * largest_eigenvalue_), order, above);
    const Vector move = next - values;
    ahead = next + step / (step + 3.0) * move;
    values = next;
    if (move.norm() <= kSettled * values.norm()) break;
  }
  return values;
}

Guide OrderFit::guide(const Vector& values) const {
  const double energy = values.dot(apply(values));
  Vector sorted = energy > 0 ? Vector(values / std::sqrt(energy)) : target_;
  std::ranges::sort(std::span(sorted.data(), sorted.size()), std::greater{});
  return {static_cast<double>(forms_.size()) * pull_, std::move(sorted)};
}

}  // namespace incompat::detail
