#include "incompat/forms/quadratic_form.hpp"

#include "forms/curvature.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {

QuadraticForm solved_form(std::shared_ptr<const Curvature> A, Vector b, double c, Vector optimum, double minimum,
                          bool rank_in_doubt) {
  const double gain = A->energy(optimum);
  require(std::isfinite(gain + minimum + c), "the form's numbers are too large for double precision. Scale them down.");
  return QuadraticForm(std::make_shared<FormState>(
      FormState{std::move(A), std::move(b), c, std::move(optimum), minimum, gain, rank_in_doubt}));
}

QuadraticForm form_of(std::shared_ptr<const Curvature> A, Vector b, double c) {
  require(b.size() == A->dimension(), "b has {0} entries, but A is {1} × {1}. Their sizes must agree.", b.size(),
          A->dimension());
  require(b.allFinite() && std::isfinite(c), "{} holds NaN or infinity. Check the draws that it was computed from.",
          std::isfinite(c) ? "b" : "c");
  Vector optimum = A->solve(b, c);
  double minimum = c - A->energy(optimum);
  // An exact fit leaves c minus a number that equals it but for rounding. A truly negative minimum is kept.
  if (minimum < 0 && -minimum <= 16 * A->cutoff() * c) minimum = 0;
  const bool rank_in_doubt = A->may_hide_gain(b);
  return solved_form(std::move(A), std::move(b), c, std::move(optimum), minimum, rank_in_doubt);
}

QuadraticForm with_target_rounding(const QuadraticForm& form, double error) {
  if (error == form.state().target_rounding) return form;
  auto state = std::make_shared<FormState>(form.state());
  state->target_rounding = error;
  return QuadraticForm(std::move(state));
}

void require_same_dimension(const QuadraticForm& first, const QuadraticForm& second) {
  require(first.dimension() == second.dimension(),
          "the forms have {} and {} features. Compare forms on the same features only.", first.dimension(),
          second.dimension());
}

}  // namespace detail

using detail::require;

QuadraticForm QuadraticForm::from_matrices(Matrix A, Vector b, double c, double rounding) {
  require(A.rows() == A.cols() && A.rows() > 0, "A is {} × {}. It must be square, and not empty.", A.rows(), A.cols());
  require(rounding > 0 && rounding < 1, "rounding is {}. It must lie between 0 and 1.", rounding);
  return detail::form_of(detail::DenseCurvature::checked(std::move(A), rounding), std::move(b), c);
}

Index QuadraticForm::dimension() const { return state_->A->dimension(); }
const Matrix& QuadraticForm::A() const { return state_->A->dense().matrix(); }
const Vector& QuadraticForm::b() const { return state_->b; }
double QuadraticForm::c() const { return state_->c; }
const Vector& QuadraticForm::optimum() const { return state_->optimum; }
double QuadraticForm::minimum() const { return state_->minimum; }
double QuadraticForm::gain() const { return state_->gain; }
std::optional<Index> QuadraticForm::rank() const { return state_->A->rank(); }

double QuadraticForm::operator()(const Vector& attribution) const { return minimum() + regret(attribution); }

double QuadraticForm::regret(const Vector& attribution) const {
  require(attribution.size() == dimension(), "the attribution has {} values, but the form has {} features.",
          attribution.size(), dimension());
  require(attribution.allFinite(), "the attribution holds NaN or infinity. Replace those values.");
  return state_->A->energy(attribution - optimum());
}

}  // namespace incompat
