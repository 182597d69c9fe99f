/// Reading each input's region, and taking it through the same steps as its image.
#pragma once

#include "incompat/inputs/examples.hpp"
#include "inputs/join.hpp"
#include "inputs/listed.hpp"

namespace incompat::detail {

/// A mask or boxes on the image that the input was made from, as 0 or 1 for each of the input's pixels. Empty if the
/// region is neither.
[[nodiscard]] std::optional<Array> region_on_pixels(const Input& input, const Region& region);

/// Refuses a mask in which 0 does not plainly mark the outside, such as a trimap.
void require_plain_mask(const Array& mask);

class RegionSource {
 public:
  /// The arguments must outlive this. Without a list of inputs, regions cannot be stacked in a file.
  RegionSource(const GivenRegions& given, const std::vector<InputSource>* inputs);
  RegionSource(const RegionSource&) = delete;
  RegionSource& operator=(const RegionSource&) = delete;
  ~RegionSource() = default;

  /// Empty for an input that a folder or a table does not name.
  [[nodiscard]] std::optional<Region> at(Index position, const std::string& name) const;

  /// A notice for the user, if the regions are paired with the inputs by their order.
  [[nodiscard]] std::optional<Notice> notice() const;

  /// Whether a file's regions go to the inputs by position.
  [[nodiscard]] bool is_in_order() const { return stack_ ? !stack_->is_by_name() : !named_ && !listed_.empty(); }

  /// Refuses a table without names that has another number of rows, since a lost row would shift all those after it.
  void require_count(Index inputs) const;

 private:
  void read_boxes();
  void list_folder();
  [[nodiscard]] std::optional<Index> place_of(Index position, const std::string& name) const;
  [[nodiscard]] std::optional<Region> as_given(Index position, const std::string& name) const;
  [[nodiscard]] bool has_fractions() const;

  const GivenRegions* given_;
  const std::vector<InputSource>* inputs_;
  GivenAttribution as_maps_;
  std::optional<MapStack> stack_;
  std::vector<std::optional<Region>> listed_;
  std::vector<std::filesystem::path> files_;
  std::optional<NamedThings> named_;             ///< the names of `listed_` or `files_`
  std::vector<std::optional<Index>> places_;     ///< of each input's region among those
  mutable std::map<Index, std::string> owners_;  ///< in a stream, the input that has taken each
  mutable std::optional<bool> has_fractions_;    ///< whether a box that has been seen is in fractions
};

/// Refuses stacks in files, which have no names, if a person would sort these inputs otherwise.
void require_clear_order(const std::vector<GivenAttribution>& attributions, const std::optional<GivenRegions>& regions,
                         const std::vector<InputSource>& inputs);

}  // namespace incompat::detail
