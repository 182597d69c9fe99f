/// Which of the model's outputs each score reads. The areas read the probability, whatever the run's output is.
#pragma once

#include "incompat/study/results.hpp"

namespace incompat::detail {

/// The run's output, which the metrics read and the methods explain, as in "log odds".
[[nodiscard]] std::string output_of_run(const Target& target);

/// As in "probability". Empty for a score that reads no output, and for a user's, which may read any.
[[nodiscard]] std::string output_read_by(const ScoreResult& score, const Target& target);

/// The input's scores with their settings. A result without methods has no list of them, so there they are looked up.
[[nodiscard]] std::vector<ScoreResult> scores_of(const InputResult& result);

}  // namespace incompat::detail
