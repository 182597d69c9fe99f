/// From each input's record to a value for each input, whose mean is the score of the data set.
#pragma once

#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

struct RecordedInput {
  std::size_t position;
  Index predicted;
  DataSetRecord record;
};

/// Returns each input's value by its position, or none if the inputs are too few or their records do not fit together.
[[nodiscard]] std::map<std::size_t, double> reduced(const std::vector<RecordedInput>& inputs);

/// Whether those values may be tested as a sample. A share of neighbours may not: each pair of inputs enters two of
/// them.
[[nodiscard]] inline bool has_independent_values(const DataSetRecord& record) {
  return record.reduction == DataSetRecord::Reduction::kCorrelation;
}

}  // namespace incompat::detail
