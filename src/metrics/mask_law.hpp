#pragma once

#include "metrics/metric.hpp"

namespace incompat::detail {

/// How the sets s of a mask metric are drawn, with their exact moments.
class MaskLaw {
 public:
  MaskLaw() = default;
  MaskLaw(const MaskLaw&) = delete;
  MaskLaw& operator=(const MaskLaw&) = delete;
  virtual ~MaskLaw() = default;

  /// By the options p, k and patch.
  [[nodiscard]] static std::unique_ptr<MaskLaw> of(const Probe& probe, const Options& options);

  virtual void draw(Random random, BitRows& masks, Index row) const = 0;

  /// E[s] and E[s s'].
  [[nodiscard]] virtual Vector mean() const = 0;
  [[nodiscard]] virtual StructuredMatrix second_moment() const = 0;

  /// Every set, and weights in proportion to their probabilities.
  [[nodiscard]] virtual std::pair<BitRows, Vector> enumerate() const = 0;
};

}  // namespace incompat::detail
