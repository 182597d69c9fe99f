#include <algorithm>
#include <array>

#include "forms/stack.hpp"
#include "forms/structure.hpp"
#include "support/require.hpp"

namespace incompat {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

struct Term {
  const QuadraticForm* form;
  double weight;

  [[nodiscard]] double trace() const { return weight * curvature_of(*form).trace(); }
};

struct Solution {
  std::shared_ptr<const Curvature> A;
  Vector optimum;
};

Solution solve_structured(const std::vector<Term>& terms, const Vector& b, double c) {
  StructuredMatrix sum;
  for (const Term& term : terms) add_to(sum, *curvature_of(*term.form).structure(), term.weight);
  auto A = structured_curvature(std::move(sum), b.size());
  Vector optimum = A->solve(b, c);
  return {std::move(A), std::move(optimum)};
}

Solution solve_dense(std::vector<Term> terms, const Vector& b) {
  // Heavy rows first, so that QR does not round the light ones away.
  std::ranges::stable_sort(terms, std::greater{}, &Term::trace);
  Stack weighted;
  Stack balanced;
  for (const Term& term : terms) {
    const DenseCurvature& part = curvature_of(*term.form).dense();
    weighted.add(part, term.weight);
    balanced.add(part, 1 / part.trace_or_one());
  }
  // A very light term may be all that fills some direction, which the sum's factor would then take for rounding. So
  // that factor is trusted only if it has full rank, or if the terms are of like size.
  constexpr double kLikeSize = 1e-4;
  auto quick = weighted.factor_by_matrix();
  if (quick && (quick->rank() == b.size() || terms.back().trace() >= kLikeSize * terms.front().trace())) {
    Vector optimum = quick->solve_root(quick->solve_root_transposed(b));
    return {std::make_shared<DenseCurvature>(weighted.matrix(), std::move(*quick)), std::move(optimum)};
  }
  // The range does not depend on the weights, so it is decided where no term hides another.
  const auto [qr, factor] = weighted.factor_by_roots(balanced.factor_by_roots().factor.rank());
  Vector targets(qr.packed().rows());
  Index row = 0;
  for (const Term& term : terms) {
    const Vector part = curvature_of(*term.form).dense().factor().root_times(term.form->optimum());
    targets.segment(row, part.size()) = std::sqrt(term.weight) * part;
    row += part.size();
  }
  return {std::make_shared<DenseCurvature>(weighted.matrix(), factor),
          factor.solve_root(qr.apply(targets, Transposed::kYes).head(factor.rank()))};
}

}  // namespace

QuadraticForm weighted_sum(std::span<const QuadraticForm> forms, const Vector& weights) {
  require(!forms.empty(), "a sum needs at least one form.");
  require(weights.size() == 0 || weights.size() == std::ssize(forms),
          "there are {} weights for {} forms. Give one each.", weights.size(), forms.size());
  require(weights.allFinite() && (weights.array() >= 0).all(), "a form's weight must be finite and not negative.");
  std::vector<Term> terms;
  Vector b = Vector::Zero(forms[0].dimension());
  double c = 0;
  for (Index i = 0; i < std::ssize(forms); ++i) {
    require_same_dimension(forms[0], forms[i]);
    const double weight = weights.size() == 0 ? 1 : weights[i];
    if (weight > 0) terms.push_back({&forms[i], weight});
    b += weight * forms[i].b();
    c += weight * forms[i].c();
  }
  const bool structured =
      std::ranges::all_of(terms, [](const Term& term) { return curvature_of(*term.form).structure() != nullptr; });
  auto [A, optimum] =
      structured && (terms.empty() || b.size() > kSmallForm) ? solve_structured(terms, b, c) : solve_dense(terms, b);
  double minimum = 0;
  double rounding = 0;
  for (const Term& term : terms) {
    minimum += term.weight * (*term.form)(optimum);
    rounding = std::hypot(rounding, std::sqrt(term.weight) * term.form->state().target_rounding);
  }
  return with_target_rounding(solved_form(std::move(A), std::move(b), c, std::move(optimum), minimum), rounding);
}

QuadraticForm operator+(const QuadraticForm& first, const QuadraticForm& second) {
  return weighted_sum(std::array{first, second});
}

QuadraticForm operator*(double factor, const QuadraticForm& form) {
  return weighted_sum({&form, 1}, Vector::Constant(1, factor));
}

}  // namespace incompat
