/// Many methods have no unit, and would lose on scale alone. So each is judged at its best multiple, on draws that the
/// multiple was not fitted to.
#pragma once

#include "forms/sample.hpp"
#include "study/measurements.hpp"

namespace incompat::detail {

/// A form is a weighted mean over groups of draws, so one group's loss is what its removal takes away. An attribution
/// that is fitted without each group in turn, and scored on that group alone, never meets the draws that it was
/// fitted to.
class HeldOut {
 public:
  explicit HeldOut(const SampledForm& form) : form_(&form) {}

  /// Recovers the score on this group alone from the two totals, for an attribution that was not fitted to it.
  void add(int group, double on_all, double without) {
    const double share = share_of(*form_, group);
    total_ += on_all - (1 - share) * without;
    covered_ += share;
  }

  /// `plain` serves an exact form, which has no draws to hold out.
  [[nodiscard]] double value(double plain) const { return covered_ > 0 ? total_ / covered_ : plain; }

 private:
  const SampledForm* form_;
  double total_ = 0;
  double covered_ = 0;
};

/// A method's score for ranking. Lower is better.
struct ScoredMethod {
  std::optional<double> value{};
  std::optional<double> multiple{};
  Vector pseudo_values{};  ///< the jackknife's, which give its error; empty when nothing was sampled
  bool no_signal = false;  ///< the draws cannot tell its best multiple from 0
};

class BestMultiples {
 public:
  /// The measurements must outlive this.
  explicit BestMultiples(const Measurements& measured);

  /// The score on a weighted sum of the metrics, at a multiple that is fitted without the draws that score it. Where
  /// every b is 0 the best multiple would be too, and the score is phi' A phi / phi' phi.
  [[nodiscard]] ScoredMethod scored(std::size_t method, const Vector& weights) const;

  /// Whether the weighted sum asks for one number only. Every best multiple then meets it exactly, and all would tie.
  [[nodiscard]] bool ties_all(const Vector& weights) const;

  /// The score of the attribution as it is.
  [[nodiscard]] ScoredMethod as_given(std::size_t method, const Vector& weights) const;

  [[nodiscard]] bool has_no_signal(std::size_t method, const Vector& weights) const;

  /// The best multiple on all the draws, for a point that is drawn beside the frontier of the same forms.
  [[nodiscard]] std::optional<double> multiple(std::size_t method, const Vector& weights) const;

 private:
  /// A form along one attribution: Q(t phi) = t^2 square - 2 t linear + constant.
  struct Parabola {
    double square = 0;
    double linear = 0;
    double constant = 0;

    [[nodiscard]] double at(double t) const { return (t * square - 2 * linear) * t + constant; }
    [[nodiscard]] double best() const { return square > 0 ? std::max(0.0, linear / square) : 0; }
    void add(const Parabola& other, double weight);
  };

  /// A parabola on all the draws, and without each of `groups_` in turn.
  struct Jackknifed {
    Parabola whole{};
    std::vector<Parabola> without{};

    /// Returns the jackknife's pseudo-values of a number that is read off the parabola.
    [[nodiscard]] Vector pseudo_values_of(const std::function<double(const Parabola&)>& read) const;
  };

  [[nodiscard]] bool has_linear_part(const Vector& weights) const;
  [[nodiscard]] Jackknifed weighted(std::size_t method, const Vector& weights) const;
  [[nodiscard]] double held_out_score(std::size_t method, std::size_t metric, const Jackknifed& fitted_to) const;

  const Measurements* measured_;
  std::vector<int> groups_;
  std::vector<std::vector<Jackknifed>> methods_;  ///< by method, and then by metric
};

/// The groups of draws that a jackknife over these metrics leaves out in turn.
[[nodiscard]] std::vector<int> groups_of(const FormSet& forms);

}  // namespace incompat::detail
