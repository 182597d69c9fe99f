#pragma once

#include "incompat/forms/structured_form.hpp"
#include "sampling/random.hpp"

namespace incompat::detail {

/// Features that lie in planes, as a patch sees them.
struct Planes {
  Index channels = 1;
  Index height = 1;
  Index width = 1;
  bool channels_last = false;

  [[nodiscard]] Index size() const { return channels * height * width; }
  [[nodiscard]] Index feature_at(Index channel, Index y, Index x) const {
    return channels_last ? (y * width + x) * channels + channel : (channel * height + y) * width + x;
  }
};

/// How the sets s of a mask metric are drawn, with their exact moments.
class MaskLaw {
 public:
  MaskLaw() = default;
  MaskLaw(const MaskLaw&) = delete;
  MaskLaw& operator=(const MaskLaw&) = delete;
  virtual ~MaskLaw() = default;

  /// Each feature on its own, with chance p.
  [[nodiscard]] static std::unique_ptr<MaskLaw> independent(Index features, double p);

  /// Any k of the features.
  [[nodiscard]] static std::unique_ptr<MaskLaw> of_size(Index features, Index k);

  /// One square of features in all channels, anywhere that it fits.
  [[nodiscard]] static std::unique_ptr<MaskLaw> patches(const Planes& planes, Index side);

  virtual void draw(Random random, BitRows& masks, Index row) const = 0;

  /// E[s] and E[s s'].
  [[nodiscard]] virtual Vector mean() const = 0;
  [[nodiscard]] virtual StructuredMatrix second_moment() const = 0;

  /// Every set, and weights in proportion to their probabilities.
  [[nodiscard]] virtual std::pair<BitRows, Vector> enumerate() const = 0;
};

}  // namespace incompat::detail
