/// Work in batches that shrink until they fit the device's memory.
#pragma once

#include <algorithm>
#include <exception>
#include <optional>

#include "model/rules.hpp"

namespace incompat::detail {

/// Calls take(first, run(first, count)) until `total` items are done. Where `run` runs out of memory, `batch` is halved
/// and stays so.
template <class Run, class Take>
void in_batches(Index total, Index& batch, const Run& run, const Take& take) {
  for (Index first = 0; first < total;) {
    const Index count = std::min(batch, total - first);
    std::optional<decltype(run(first, count))> result;
    try {
      result = run(first, count);
    } catch (const std::exception& error) {
      if (count == 1 || !is_out_of_memory(error.what())) throw;
      batch = count / 2;
      continue;
    }
    take(first, *result);
    first += count;
  }
}

}  // namespace incompat::detail
