/// Sampled forms that are made from others. Sums, multiples and restrictions are linear, so making one from any choice
/// of the sources' groups gives the result on those groups, and the jackknife goes on working.
#pragma once

#include <functional>

#include "forms/sample.hpp"

namespace incompat::detail {

/// A linear map from forms to forms.
struct FormMap {
  std::function<QuadraticForm(const QuadraticForm&)> apply;

  /// Writes what is needed to apply it again. It is empty for a map whose result is never saved.
  std::function<void(FormArrays&)> store{};
};

[[nodiscard]] SampledForm mapped(const SampledForm& form, FormMap map);

}  // namespace incompat::detail
