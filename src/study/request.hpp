/// What a study is asked for, after the user's texts have been parsed and checked.
#pragma once

#include "attribution/pooling.hpp"
#include "incompat/metrics/metrics.hpp"

namespace incompat::detail {

struct GivenMap {
  std::string name;
  Pooling pooling = Pooling::kSum;
  std::string origin;  ///< its file or its name, for errors
};

/// A setting at whose values the pairs are repeated.
struct Sweep {
  enum class Kind : std::uint8_t { kRate, kGrid };

  Kind kind = Kind::kRate;
  std::string setting{};
  std::vector<OptionValue> values{};  ///< numbers, or values that mean a Grid; none when there is no sweep
};

/// What is made of the measurements.
struct Aims {
  bool compare = true;  ///< false only scores the attributions
  double negligible = 0;
  std::map<std::string, double> weights{};
  double mixture_sensitivity = 0;
};

struct Request {
  std::vector<MetricChoice> metrics{};
  std::vector<MethodChoice> methods{};
  std::vector<ScoreChoice> scores{};
  std::vector<GivenMap> maps{};

  /// A default that an input cannot support is left out with a remark. What the user named is refused.
  bool default_metrics = false;
  bool default_methods = false;

  Index samples = 0;
  std::optional<double> tolerance{};
  Index max_samples = 0;
  Sweep sweep{};
  Aims aims{};

  std::vector<std::string> unlisted_metrics{};  ///< the user's own, given but not named
};

}  // namespace incompat::detail
