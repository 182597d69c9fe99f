#pragma once

#include <memory>
#include <optional>

#include "forms/factor.hpp"
#include "incompat/forms/quadratic_form.hpp"

namespace incompat {
struct StructuredMatrix;
}

namespace incompat::detail {

class DenseCurvature;

/// The matrix A of a form, with its factorisation. Forms that differ only in b and c share one.
class Curvature {
 public:
  explicit Curvature(Vector diagonal) : diagonal_(std::move(diagonal)) {}
  Curvature(const Curvature&) = delete;
  Curvature& operator=(const Curvature&) = delete;
  virtual ~Curvature() = default;

  [[nodiscard]] Index dimension() const { return diagonal_.size(); }
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  [[nodiscard]] double trace() const { return diagonal_.sum(); }

  /// The trace, or 1 for a zero matrix: what to divide by to put two forms on one scale.
  [[nodiscard]] double trace_or_one() const { return trace() > 0 ? trace() : 1; }

  /// A x.
  [[nodiscard]] virtual Vector apply(const Vector& x) const = 0;

  /// x' A x, never negative.
  [[nodiscard]] virtual double energy(const Vector& x) const = 0;

  /// The x of least norm with A x = b. The form's constant c says how much of b rounding may have put outside the
  /// range; more than that is refused.
  [[nodiscard]] virtual Vector solve(const Vector& b, double c) const = 0;

  /// Whether b leans on a direction that was dropped as rounding, so that the true gain may be larger.
  [[nodiscard]] virtual bool may_hide_gain(const Vector& /*b*/) const { return false; }

  [[nodiscard]] virtual std::optional<Index> rank() const = 0;

  /// The share of the trace below which an energy is rounding.
  [[nodiscard]] virtual double cutoff() const = 0;

  [[nodiscard]] virtual const DenseCurvature& dense() const = 0;
  [[nodiscard]] virtual const StructuredMatrix* structure() const { return nullptr; }

 private:
  Vector diagonal_;
};

class DenseCurvature final : public Curvature {
 public:
  DenseCurvature(Matrix A, Factor factor);
  explicit DenseCurvature(const Factor& factor) : DenseCurvature(gram(factor.root()), factor) {}

  /// Refuses a matrix that is not symmetric and positive semi-definite to within `rounding`. Entries are judged
  /// against `scale` when it is given, and else against the diagonal.
  [[nodiscard]] static std::shared_ptr<const DenseCurvature> checked(Matrix A, double rounding, Vector scale = {});

  [[nodiscard]] const Matrix& matrix() const { return A_; }
  [[nodiscard]] const Factor& factor() const { return *factor_; }
  [[nodiscard]] const std::shared_ptr<const Factor>& shared_factor() const { return factor_; }

  [[nodiscard]] Vector apply(const Vector& x) const override;
  [[nodiscard]] double energy(const Vector& x) const override { return factor_->root_times(x).squaredNorm(); }
  [[nodiscard]] Vector solve(const Vector& b, double c) const override;
  [[nodiscard]] bool may_hide_gain(const Vector& b) const override;
  [[nodiscard]] std::optional<Index> rank() const override { return factor_->rank(); }
  [[nodiscard]] double cutoff() const override { return factor_->cutoff(); }
  [[nodiscard]] const DenseCurvature& dense() const override { return *this; }

 private:
  Matrix A_;
  std::shared_ptr<const Factor> factor_;
};

struct FormState {
  std::shared_ptr<const Curvature> A;
  Vector b;
  double c = 0;
  Vector optimum;
  double minimum = 0;
  double gain = 0;
  bool rank_in_doubt = false;  ///< as Curvature::may_hide_gain says
  double target_rounding = 0;  ///< the root mean square of the rounding error in one draw's target
};

[[nodiscard]] inline const Curvature& curvature_of(const QuadraticForm& form) { return *form.state().A; }

/// The form (A, b, c), solved through A.
[[nodiscard]] QuadraticForm form_of(std::shared_ptr<const Curvature> A, Vector b, double c);

/// The form minimum + (phi - optimum)' A (phi - optimum), whose other terms are known too.
[[nodiscard]] QuadraticForm solved_form(std::shared_ptr<const Curvature> A, Vector b, double c, Vector optimum,
                                        double minimum, bool rank_in_doubt = false);

/// Returns a copy of the form, which records that its targets carry rounding errors of this size.
[[nodiscard]] QuadraticForm with_target_rounding(const QuadraticForm& form, double error);

/// The form |G phi - y|^2 + floor, by QR. `scale` is as in DenseCurvature::checked.
[[nodiscard]] QuadraticForm least_squares_form(const Matrix& G, const Vector& y, double cutoff, double floor = 0,
                                               const Vector& scale = {});

void require_dense_size(Index dimension);
void require_same_dimension(const QuadraticForm& first, const QuadraticForm& second);
[[noreturn]] void refuse_outside_range();

}  // namespace incompat::detail
