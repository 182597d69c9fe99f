#pragma once

#include "analysis/level.hpp"
#include "analysis/pencil.hpp"
#include "forms/subspace.hpp"
#include "incompat/analysis/incompatibility.hpp"

namespace incompat::detail {

/// Weights on the two forms. They are kept apart, since 1 - w would round a very light one away.
struct Weights {
  double first = 1;
  double second = 1;

  [[nodiscard]] double of(double on_first, double on_second) const { return first * on_first + second * on_second; }
};

struct Ratio {
  double numerator = 0;
  double denominator = 0;
  double rounding = 0;  ///< the most that the rounding of the forms' targets can put into either part

  /// Whether there is a gain to divide by, beyond what rounding could give.
  [[nodiscard]] bool has_gain() const { return denominator > rounding; }

  [[nodiscard]] double value() const { return has_gain() ? std::clamp(numerator / denominator, 0.0, 1.0) : 0; }
};

/// A relative index below this is the rounding of two equal optima.
inline constexpr double kRoundingOnly = 1e-20;

/// The most that rounding errors in its targets can add to a form's score. Fitting them is a projection, so it is also
/// the most regret that the true optimum can have on the rounded form.
[[nodiscard]] double loss_to_rounding(const QuadraticForm& form);

/// Whether a form offers more over the zero attribution than rounding could.
[[nodiscard]] bool has_gain(const QuadraticForm& form);

/// A pair of forms split into independent one-dimensional conflicts. Along mode k the forms have curvatures a_k and
/// e_k, and their optima lie x_k apart, so it adds x_k^2 a_k e_k / (a_k + e_k) to the index. Everything about the pair
/// follows from these three vectors.
class Split {
 public:
  Split(QuadraticForm first, QuadraticForm second, Solver solver);

  /// Splits forms that resemble those of `like`, such as a jackknife's, and reuses what the two pairs have in common.
  Split(QuadraticForm first, QuadraticForm second, const Split& like);

  [[nodiscard]] const QuadraticForm& form(int which) const { return forms_.at(which); }
  [[nodiscard]] Solver solver() const { return solver_; }
  [[nodiscard]] bool converged() const { return converged_ && !is_rough_; }

  /// Whether the modes are true eigenvectors. Those of a Krylov subspace that is still growing only serve to sum.
  [[nodiscard]] bool has_true_modes() const { return invariant_; }

  /// Whether the limit of all weight on this form is exact, which takes its whole null space.
  [[nodiscard]] bool reaches_end(int which) const;

  /// A1 / trace(A1) + A2 / trace(A2); only for the iterative solver.
  [[nodiscard]] const Curvature& balanced_sum() const { return *sum_; }

  [[nodiscard]] const Vector& a() const { return pencil_->first(); }
  [[nodiscard]] const Vector& e() const { return pencil_->second(); }
  [[nodiscard]] const Vector& x() const { return x_; }

  [[nodiscard]] Vector coordinates(const Vector& vector) const;
  [[nodiscard]] Vector vector(const Vector& coordinates) const;

  /// Applies `vector` to all columns at once, which is many times quicker than one by one.
  [[nodiscard]] Matrix vectors(const Matrix& coordinates) const;

  /// The coordinates of one form's optimum.
  [[nodiscard]] Vector position(int which) const;

  /// Each mode's part of the index of the weighted forms.
  [[nodiscard]] Vector contributions(Weights weights = {}) const;

  /// Both are the index over the two gains, with the forms scaled to equal trace. `pattern` first frees their levels.
  [[nodiscard]] Ratio relative() const;
  [[nodiscard]] Ratio pattern() const;

  /// Whether the rounding of the forms' targets could cause the whole conflict.
  [[nodiscard]] bool is_within_rounding() const;

  /// The part of the index that goes when each form's level is freed.
  [[nodiscard]] std::optional<double> level_share() const;

  [[nodiscard]] std::optional<double> joint_share() const;

  /// The joint optimum for these weights, one of which may be 0, and each form's regret there.
  [[nodiscard]] Vector attribution(Weights weights) const;
  [[nodiscard]] std::array<double, 2> regrets(Weights weights) const;

  /// One joint optimum in each column.
  [[nodiscard]] Matrix attributions(std::span<const Weights> all) const;

  /// The first optimum minus the second.
  [[nodiscard]] Vector gap() const { return forms_[0].optimum() - forms_[1].optimum(); }

  /// A1 (first optimum - joint optimum): the force with which each form pulls the joint optimum toward its own. Times
  /// the gap, entry by entry, it is the feature map.
  [[nodiscard]] Vector tension() const;

 private:
  /// Splits a pair of patterns, whose own patterns are never asked for.
  explicit Split(std::array<QuadraticForm, 2> patterns);

  [[nodiscard]] const Curvature& curvature(int which) const { return curvature_of(forms_.at(which)); }

  /// Along each mode the forms act as two springs in a row, whose stiffness is a e / (a + e).
  [[nodiscard]] Vector stiffness(Weights weights) const;

  /// The index of the weighted forms when each may add its own constant to the attribution.
  [[nodiscard]] double index_with_free_levels(Weights weights) const;

  /// How far the joint optimum lies along each mode, from the second optimum (0) to the first (1).
  [[nodiscard]] Vector share_of_first(Weights weights) const;

  void use(std::shared_ptr<const Pencil> pencil);
  [[nodiscard]] bool gap_is_oversized() const;
  void hold_within_gains();
  void use_restricted(const DenseCurvature& A1, const DenseCurvature& A2, Subspace space);
  void solve_dense();
  void form_patterns_if_needed();
  bool solve_low_rank();
  void solve_iteratively(Index fixed_size);

  std::array<QuadraticForm, 2> forms_;
  Solver solver_ = Solver::kDense;
  std::shared_ptr<const Subspace> space_;
  std::shared_ptr<const Pencil> pencil_;
  std::shared_ptr<const Curvature> sum_;
  std::shared_ptr<const Split> patterns_;  ///< the forms with their levels freed, where a slide cannot stand in
  std::array<Pattern, 2> own_patterns_{};
  Vector x_;
  Vector ones_;  ///< the coordinates of the constant attribution
  bool converged_ = true;
  bool is_rough_ = false;
  bool invariant_ = true;
};

/// Joins the modes into bands, as Incompatibility::bands does. `most_pictured` is as in FindingOptions.
[[nodiscard]] std::vector<Band> bands_of(const Split& split, double resolution,
                                         std::optional<Index> most_pictured = {});

/// Eigenvectors at both ends of the spectrum of an iteratively solved pair, by ascending mu, scaled to unit length in
/// the balanced sum. Only those whose residuals are small are kept.
struct ExtremeModes {
  Matrix vectors;
  bool complete = false;
};

[[nodiscard]] ExtremeModes extreme_modes(const Split& split);

}  // namespace incompat::detail
