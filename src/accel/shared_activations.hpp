/// Early activations that all masked copies of one input share.
///
/// A pixel of a layer depends only on the features under its receptive field. If k of those differ from the baseline,
/// it has 2^k possible values, whatever the rest of the mask is. A table holds them all, for every pixel, and the next
/// layer's table is computed from it as that layer would be from an image. A masked copy is then assembled from the
/// deepest tables, and only the layers after them are run.
///
/// Tables grow quickly with depth. So a layer gets one only when the masks so far would have paid for it, which at
/// worst doubles the work of that layer.
#pragma once

#include <array>

#include "accel/network.hpp"
#include "incompat/forms/bit_rows.hpp"

namespace incompat::detail::accel {

/// One image and its baseline, pixel by pixel, with the feature of each entry.
struct MaskedImage {
  Floats input;
  Floats baseline;
  std::vector<std::int32_t> owner;
};

/// A few features, in rising order. Bit i of a pattern says whether the i-th is kept.
struct FeatureSet {
  static constexpr int kMax = 10;

  std::array<std::int32_t, kMax> features{};
  int size = 0;

  /// Returns false if the set is full.
  bool insert(std::int32_t feature);
};

class SharedActivations {
 public:
  /// The network must outlive this.
  SharedActivations(Network& network, MaskedImage image) : network_(&network), image_(std::move(image)) {}

  [[nodiscard]] const MaskedImage& image() const { return image_; }

  /// The number of layers that are not run for each mask.
  [[nodiscard]] Index depth() const { return std::max<Index>(0, std::ssize(tables_) - 1); }

  /// Counts `masks` more masks, and makes the tables that the total pays for.
  void prepare_for(Index masks);

  /// Returns the trunk's result for some rows of masks, valid until the network's next call.
  [[nodiscard]] const float* forward(const BitRows& kept, Index first, Index count);

 private:
  /// The table of one value, in which each pixel has one entry for each pattern of its features.
  struct Table {
    std::vector<FeatureSet> sets;
    std::vector<Index> starts{0};  ///< each pixel's first entry, and then the number of entries
    Floats entries;

    void add_pixel(const FeatureSet& set);
  };

  [[nodiscard]] std::optional<Table> plan_input() const;
  [[nodiscard]] std::optional<Table> plan_layer(const Layer& layer) const;
  [[nodiscard]] std::optional<Table> plan_next() const;
  void fill_input(Table& table) const;
  void fill_layer(Index layer, Table& table);
  void assemble(Index value, const BitRows& kept, Index row, float* pixels) const;

  Network* network_;
  MaskedImage image_;
  Index masks_ = 0;
  std::vector<Table> tables_;  ///< for the first values
  std::optional<Table> next_;  ///< planned, and not yet paid for
  bool is_complete_ = false;
};

}  // namespace incompat::detail::accel
