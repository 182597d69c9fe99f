/// Many methods have no unit, and would lose on scale alone. So each is judged at its best multiple.
#pragma once

#include "study/measurements.hpp"

namespace incompat::detail {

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

  /// That parabola on all the draws, and without each of `groups_` in turn.
  struct Jackknifed {
    Parabola whole{};
    std::vector<Parabola> without{};
  };

  struct Method {
    std::vector<Jackknifed> on_metric;
  };

  [[nodiscard]] bool has_linear_part(const Vector& weights) const;
  [[nodiscard]] Jackknifed weighted(std::size_t method, const Vector& weights) const;
  [[nodiscard]] double held_out_score(std::size_t method, std::size_t metric, const Jackknifed& fitted_to) const;

  const Measurements* measured_;
  std::vector<int> groups_;
  std::vector<Method> methods_;
};

/// The groups of draws that a jackknife over these metrics leaves out in turn.
[[nodiscard]] std::vector<int> groups_of(const FormSet& forms);

}  // namespace incompat::detail
