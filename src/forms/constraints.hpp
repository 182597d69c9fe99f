/// Completeness as a constraint: the attribution must sum to a given total, and be 0 on inert features.
///
/// Such attributions are `even + P theta`, where `even` shares the total out evenly and P takes away the mean. A held
/// form is the form of theta. It keeps all d features, so that maps and pictures keep their places, and its floor, the
/// score of theta = 0, is that of the even shares. On an attribution that is complete, it equals the form as it was.
#pragma once

#include "forms/linalg.hpp"
#include "incompat/forms/sampled_form.hpp"

namespace incompat::detail {

class Completeness {
 public:
  Completeness(Index features, const Order& active, double total);

  [[nodiscard]] double total() const { return total_; }

  /// The nearest complete attribution.
  [[nodiscard]] Vector completed(const Vector& attribution) const { return even_ + centred(attribution); }

  [[nodiscard]] SampledForm held(const SampledForm& form) const;

 private:
  [[nodiscard]] Vector centred(const Vector& attribution) const;
  [[nodiscard]] QuadraticForm held_form(const QuadraticForm& form) const;
  [[nodiscard]] QuadraticForm held_in_parts(const QuadraticForm& form) const;

  double total_;
  Vector is_active_;
  Vector level_;  ///< the constant on the active features, of unit length
  Vector even_;
};

}  // namespace incompat::detail
