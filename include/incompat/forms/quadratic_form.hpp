// A metric as a quadratic form, from its matrices or from rows.
//
//     const incompat::Matrix G{{1, 0}, {0, 1}, {1, 1}};
//     const incompat::Vector y{{1.0, 2.0, 3.0}};
//     const auto form = incompat::QuadraticForm::from_rows(G, y);
//     const incompat::Vector best = form.optimum();  // (1, 2)
//     const double lost = form.regret(incompat::Vector::Ones(2));  // 2/3
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "incompat/types.hpp"

namespace incompat {

namespace detail {
struct FormState;
}

/// A metric on attributions, lower being better:
///
///     Q(phi) = phi' A phi - 2 b' phi + c,    A symmetric and positive semi-definite, b in range(A).
///
/// A may be singular. A form is factored once, when it is made, and never changes; copies share that work. Features
/// are equilibrated first, so their units do not affect the rank. Whatever has no minimum throws InvalidInput.
class QuadraticForm {
 public:
  /// `rounding` is that of the type the numbers came from: pass kFloat32 for data that were once floats.
  [[nodiscard]] static QuadraticForm from_matrices(Matrix A, Vector b, double c, double rounding = kFloat64);

  /// Q(phi) = sum w (G phi - y)^2 / sum w, solved by QR and not through A. Empty weights are all 1. The rows are
  /// taken as exact: if they are random draws, use SampledForm::from_draws, or their noise will pass for a conflict.
  [[nodiscard]] static QuadraticForm from_rows(const Matrix& G, const Vector& y, const Vector& weights = {},
                                               double rounding = kFloat64);

  [[nodiscard]] Index dimension() const;

  /// Made on first use for a structured form, and refused past the limit on dense features.
  [[nodiscard]] const Matrix& A() const;
  [[nodiscard]] const Vector& b() const;
  [[nodiscard]] double c() const;

  /// The minimiser of least norm.
  [[nodiscard]] const Vector& optimum() const;
  [[nodiscard]] double minimum() const;

  /// Q(0) - minimum.
  [[nodiscard]] double gain() const;

  /// Empty only for a large sparse or matrix-free form, where an iteration does not reveal it.
  [[nodiscard]] std::optional<Index> rank() const;

  [[nodiscard]] double operator()(const Vector& attribution) const;

  /// Q(attribution) - minimum, as a sum of squares.
  [[nodiscard]] double regret(const Vector& attribution) const;

  /// The form of theta, for attributions limited to `offset + basis * theta`. An empty offset is 0.
  [[nodiscard]] QuadraticForm restricted(const Matrix& basis, const Vector& offset = {}) const;

  /// For the library's own use.
  explicit QuadraticForm(std::shared_ptr<const detail::FormState> state) : state_(std::move(state)) {}
  [[nodiscard]] const detail::FormState& state() const { return *state_; }

 private:
  std::shared_ptr<const detail::FormState> state_;
};

/// The sum of the forms with non-negative weights, all 1 when empty. Its optimum is the joint optimum.
[[nodiscard]] QuadraticForm weighted_sum(std::span<const QuadraticForm> forms, const Vector& weights = {});

[[nodiscard]] QuadraticForm operator+(const QuadraticForm& first, const QuadraticForm& second);
[[nodiscard]] QuadraticForm operator*(double factor, const QuadraticForm& form);

/// Assembles a form from draws that arrive one at a time, in memory that does not grow with them. It keeps the
/// triangular factor of [G y], so ill-conditioned rows lose no more digits than in from_rows. Like that, it takes
/// its rows as exact. SampledFormBuilder keeps what intervals need.
class FormBuilder {
 public:
  explicit FormBuilder(Index dimension, double rounding = kFloat64);

  /// One draw of weight * (row' phi - target)^2.
  void add(const Vector& row, double target, double weight = 1);

  /// One vector-valued draw of weight * |rows phi - targets|^2.
  void add(const Matrix& rows, const Vector& targets, double weight = 1);

  /// The weighted mean over the draws so far.
  [[nodiscard]] QuadraticForm build() const;

 private:
  friend class SampledFormBuilder;

  /// At most d + 1 rows of [G y] that give the same form as the draws so far, when their squares are summed.
  [[nodiscard]] Matrix folded_rows() const;

  Matrix buffer_;
  Index filled_ = 0;
  Index rows_seen_ = 0;
  double total_weight_ = 0;
  double rounding_;
};

}  // namespace incompat
