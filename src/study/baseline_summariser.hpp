/// Summarises the scores under another baseline. Each input rescores its own leading methods, so their means are over
/// different inputs; a joint best is therefore held against the best of them on each input.
#pragma once

#include <set>

#include "incompat/study/summary.hpp"

namespace incompat::detail {

class BaselineSummariser {
 public:
  void add(const InputResult& result);

  /// The joint bests, and then the methods.
  [[nodiscard]] std::vector<RescoredSummary> summary() const;

 private:
  struct Values {
    std::string name;
    std::string score;
    std::string baseline;
    bool is_method;
    std::vector<double> own{};
    std::vector<double> other{};
    std::vector<double> rival{};
    std::vector<double> own_lead{};
    std::vector<double> other_lead{};
    std::set<std::string> rival_names{};
  };

  Values& values_for(Values names);

  std::vector<Values> values_;
  std::map<std::array<std::string, 3>, std::size_t> positions_;
};

}  // namespace incompat::detail
