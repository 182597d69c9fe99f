#pragma once

#include <string>
#include <string_view>

#include "incompat/forms/sampled_form.hpp"

namespace incompat::detail {

/// A form as bytes, for another process of the same release. A form file states A, b and c, and its reader decides the
/// rank and solves again. A snapshot holds the factor and the optimum too, so the copy gives the very same numbers.
/// A product that is only a function is spelled out as a dense matrix, unless draws lie behind it.
[[nodiscard]] std::string encode_snapshot(const SampledForm& sampled);
[[nodiscard]] SampledForm decode_snapshot(std::string_view bytes);

}  // namespace incompat::detail
