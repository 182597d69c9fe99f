#include "sampling/mask_law.hpp"

#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// Each feature independently, or exactly k of them. Either way no feature differs from another.
class Exchangeable final : public MaskLaw {
 public:
  Exchangeable(Index features, double p, std::optional<Index> k)
      : d_(features), k_(k), p_(k ? static_cast<double>(*k) / static_cast<double>(features) : p) {}

  void draw(Random random, BitRows& masks, Index row) const override {
    if (k_) {
      random.subset(masks, row, *k_);
    } else {
      random.bernoulli(masks, row, p_);
    }
  }

  Vector mean() const override { return Vector::Constant(d_, p_); }

  StructuredMatrix second_moment() const override {
    const double both = k_ && d_ > 1 ? p_ * static_cast<double>(*k_ - 1) / static_cast<double>(d_ - 1) : p_ * p_;
    return {
        .diagonal = Vector::Constant(d_, p_ - both), .columns = Vector::Ones(d_), .weights = Vector::Constant(1, both)};
  }

  std::pair<BitRows, Vector> enumerate() const override {
    BitRows masks = all_masks(d_);
    Vector weights(masks.rows());
    for (Index i = 0; i < weights.size(); ++i) {
      const int size = std::popcount(masks.words(i)[0]);
      weights[i] = k_ ? static_cast<double>(size == *k_) : std::pow(p_, size) * std::pow(1 - p_, d_ - size);
    }
    return {std::move(masks), std::move(weights)};
  }

 private:
  Index d_;
  std::optional<Index> k_;
  double p_;
};

class Patches final : public MaskLaw {
 public:
  Patches(const Planes& planes, Index side)
      : plane_(planes),
        d_(planes.size()),
        rows_(std::min(side, planes.height)),
        columns_(std::min(side, planes.width)),
        across_(planes.width - columns_ + 1),
        places_((planes.height - rows_ + 1) * across_) {}

  void draw(Random random, BitRows& masks, Index row) const override {
    for (const Index feature : members(random.below(places_))) masks.set(row, feature);
  }

  Vector mean() const override {
    Vector result = Vector::Zero(d_);
    for (Index place = 0; place < places_; ++place) result(members(place)).array() += 1 / static_cast<double>(places_);
    return result;
  }

  StructuredMatrix second_moment() const override {
    constexpr Index kMostEntries = Index{1} << 25;
    require(d_ * std::min(d_, plane_.channels * (2 * rows_ - 1) * (2 * columns_ - 1)) <= kMostEntries,
            "patches of {} × {} on {} features make A too full to hold. Use smaller patches, or a grid.", rows_,
            columns_, d_);
    std::vector<Eigen::Triplet<double>> entries;
    for (Index place = 0; place < places_; ++place) {
      for (const Index feature : members(place)) entries.emplace_back(place, feature, 1);
    }
    Eigen::SparseMatrix<double> all(places_, d_);
    all.setFromTriplets(entries.begin(), entries.end());
    return {.sparse = Eigen::SparseMatrix<double>(all.transpose() * all) / static_cast<double>(places_),
            .rank = places_};
  }

  std::pair<BitRows, Vector> enumerate() const override {
    BitRows masks(places_, d_);
    for (Index place = 0; place < places_; ++place) {
      for (const Index feature : members(place)) masks.set(place, feature);
    }
    return {std::move(masks), Vector::Ones(places_)};
  }

 private:
  [[nodiscard]] std::vector<Index> members(Index place) const {
    std::vector<Index> result;
    for (Index channel = 0; channel < plane_.channels; ++channel) {
      for (Index y = place / across_; y < place / across_ + rows_; ++y) {
        for (Index x = 0; x < columns_; ++x) result.push_back(plane_.feature_at(channel, y, place % across_ + x));
      }
    }
    return result;
  }

  Planes plane_;
  Index d_;
  Index rows_;
  Index columns_;
  Index across_;  ///< places in one row
  Index places_;
};

}  // namespace

std::unique_ptr<MaskLaw> MaskLaw::independent(Index features, double p) {
  return std::make_unique<Exchangeable>(features, p, std::nullopt);
}

std::unique_ptr<MaskLaw> MaskLaw::of_size(Index features, Index k) {
  return std::make_unique<Exchangeable>(features, 0, k);
}

std::unique_ptr<MaskLaw> MaskLaw::patches(const Planes& planes, Index side) {
  return std::make_unique<Patches>(planes, side);
}

}  // namespace incompat::detail
