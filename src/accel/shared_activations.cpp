#include "accel/shared_activations.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "accel/winograd.hpp"

namespace incompat::detail::accel {
namespace {

/// All tables together may take 160 MB.
constexpr Index kMaxFloats = 40'000'000;

/// Tables are made by direct sums, which take about this many times as long as Winograd's.
constexpr Index kDirectOverWinograd = 3;

std::span<const std::int32_t> features_in(const FeatureSet& set) { return std::span(set.features).first(set.size); }

/// Returns the bits of `whole`'s patterns that stand for the features of `part`.
unsigned bits_of(const FeatureSet& part, const FeatureSet& whole) {
  unsigned bits = 0;
  for (int i = 0, found = 0; found < part.size; ++i) {
    if (whole.features[i] != part.features[found]) continue;
    bits |= 1U << i;
    ++found;
  }
  return bits;
}

/// Extracts the given bits of a pattern, and packs them into the lowest bits.
Index pattern_on(unsigned bits, Index pattern) {
  Index result = 0;
  for (int place = 0; bits != 0; bits &= bits - 1) result |= (pattern >> std::countr_zero(bits) & 1) << place++;
  return result;
}

}  // namespace

bool FeatureSet::insert(std::int32_t feature) {
  const auto end = features.begin() + size;
  const auto place = std::lower_bound(features.begin(), end, feature);
  if (place != end && *place == feature) return true;
  if (size == kMax) return false;
  std::copy_backward(place, end, end + 1);
  *place = feature;
  ++size;
  return true;
}

void SharedActivations::Table::add_pixel(const FeatureSet& set) {
  sets.push_back(set);
  starts.push_back(starts.back() + (Index{1} << set.size));
}

std::optional<SharedActivations::Table> SharedActivations::plan_input() const {
  const Index channels = network_->extent_of(0).channels;
  Table table;
  for (Index first = 0; first < image_.input.size(); first += channels) {
    FeatureSet set;
    for (Index entry = first; entry < first + channels; ++entry) {
      if (image_.input[entry] != image_.baseline[entry] && !set.insert(image_.owner[entry])) return std::nullopt;
    }
    table.add_pixel(set);
  }
  return table;
}

std::optional<SharedActivations::Table> SharedActivations::plan_layer(const Layer& layer) const {
  Table table;
  std::vector<Index> taps(layer.window.taps());
  for (Index pixel = 0; pixel < layer.to.pixels(); ++pixel) {
    FeatureSet set = layer.residual ? tables_[*layer.residual].sets[pixel] : FeatureSet{};
    layer.taps_of(pixel, taps.data());
    for (const Index tap : taps) {
      if (tap == kPadding) continue;
      for (const std::int32_t feature : features_in(tables_[layer.input].sets[tap])) {
        if (!set.insert(feature)) return std::nullopt;
      }
    }
    table.add_pixel(set);
  }
  return table;
}

/// Returns nothing at the trunk's end, if a pixel has too many features, or if the tables would grow too large.
std::optional<SharedActivations::Table> SharedActivations::plan_next() const {
  const Index value = std::ssize(tables_);
  if (value > std::ssize(network_->layers())) return std::nullopt;
  std::optional<Table> table = value == 0 ? plan_input() : plan_layer(network_->layers()[value - 1]);
  if (!table) return std::nullopt;
  Index floats = table->starts.back() * network_->extent_of(value).channels;
  for (const Table& other : tables_) floats += other.entries.size();
  return floats <= kMaxFloats ? std::move(table) : std::nullopt;
}

void SharedActivations::fill_input(Table& table) const {
  const Index channels = network_->extent_of(0).channels;
  float* target = table.entries.data();
  for (Index pixel = 0; pixel < std::ssize(table.sets); ++pixel) {
    const auto features = features_in(table.sets[pixel]);
    for (Index pattern = 0; pattern < Index{1} << features.size(); ++pattern) {
      for (Index entry = pixel * channels; entry < (pixel + 1) * channels; ++entry) {
        const auto bit = std::ranges::find(features, image_.owner[entry]) - features.begin();
        *target++ = (pattern >> bit & 1) != 0 ? image_.input[entry] : image_.baseline[entry];
      }
    }
  }
}

void SharedActivations::fill_layer(Index layer, Table& table) {
  const Layer& current = network_->layers()[layer];
  const Table& input = tables_[current.input];
  const Table* residual = current.residual ? &tables_[*current.residual] : nullptr;

  const auto locate = [&](Index first, Index count, Index* taps, Index* residuals) {
    std::vector<Index> read(current.window.taps());
    std::vector<unsigned> bits(read.size());
    Index pixel = std::ranges::upper_bound(table.starts, first) - table.starts.begin() - 1;
    for (Index entry = first; entry < first + count; ++pixel) {
      const FeatureSet& set = table.sets[pixel];
      current.taps_of(pixel, read.data());
      for (std::size_t i = 0; i < read.size(); ++i)
        bits[i] = read[i] == kPadding ? 0 : bits_of(input.sets[read[i]], set);
      const unsigned residual_bits = residual == nullptr ? 0 : bits_of(residual->sets[pixel], set);
      for (; entry < std::min(first + count, table.starts[pixel + 1]); ++entry) {
        const Index pattern = entry - table.starts[pixel];
        for (std::size_t i = 0; i < read.size(); ++i)
          *taps++ = read[i] == kPadding ? kPadding : input.starts[read[i]] + pattern_on(bits[i], pattern);
        if (residual != nullptr) *residuals++ = residual->starts[pixel] + pattern_on(residual_bits, pattern);
      }
    }
  };
  network_->apply(layer, {input.entries.data(), residual == nullptr ? nullptr : residual->entries.data(), locate},
                  table.starts.back(), table.entries.data());
}

void SharedActivations::prepare_for(Index masks) {
  masks_ += masks;
  while (!is_complete_) {
    if (!next_) next_ = plan_next();
    is_complete_ = !next_;
    if (!next_) return;

    const Index value = std::ssize(tables_);
    const Extent& extent = network_->extent_of(value);
    const Index slowness = value > 0 && supports_winograd(network_->layers()[value - 1]) ? kDirectOverWinograd : 1;
    if (slowness * next_->starts.back() > masks_ * extent.pixels()) return;

    Table table = std::move(*next_);
    next_.reset();
    table.entries.resize(table.starts.back() * extent.channels);
    if (value == 0) fill_input(table);
    if (value > 0) fill_layer(value - 1, table);
    tables_.push_back(std::move(table));
    for (Index earlier = 0; earlier < value; ++earlier) {
      if (!network_->is_read_from(value, earlier)) tables_[earlier] = {};
    }
  }
}

void SharedActivations::assemble(Index value, const BitRows& kept, Index row, float* pixels) const {
  if (depth() == 0) {
    for (Index entry = 0; entry < image_.input.size(); ++entry)
      pixels[entry] = kept(row, image_.owner[entry]) ? image_.input[entry] : image_.baseline[entry];
    return;
  }
  const Table& table = tables_[value];
  const Index channels = network_->extent_of(value).channels;
  for (Index pixel = 0; pixel < std::ssize(table.sets); ++pixel) {
    const FeatureSet& set = table.sets[pixel];
    Index pattern = 0;
    for (int i = 0; i < set.size; ++i) pattern |= Index{kept(row, set.features[i])} << i;
    std::copy_n(&table.entries[(table.starts[pixel] + pattern) * channels], channels, pixels + pixel * channels);
  }
}

const float* SharedActivations::forward(const BitRows& kept, Index first, Index count) {
  const auto fill = [&](Index value, float* pixels) {
    const Index size = network_->extent_of(value).size();
#pragma omp parallel for
    for (Index i = 0; i < count; ++i) assemble(value, kept, first + i, pixels + i * size);
  };
  return network_->forward(count, fill, depth());
}

}  // namespace incompat::detail::accel
