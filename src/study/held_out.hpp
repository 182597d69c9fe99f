#pragma once

#include "forms/sample.hpp"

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

}  // namespace incompat::detail
