#pragma once

#include "tradeoffs/field.hpp"

namespace incompat::detail {

/// Compromises among scores that no one solver has. Each league in turn seeks its best orders, while a guide draws
/// those features to the front that the other scores favour.
void propose_across_leagues(Field& field, const Axes& set);

}  // namespace incompat::detail
