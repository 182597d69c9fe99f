/// Reading each input's region, and taking it through the same steps as its image.
#pragma once

#include "incompat/inputs/examples.hpp"
#include "inputs/listed.hpp"

namespace incompat::detail {

/// A mask or boxes on the image that the input was made from, as 0 or 1 for each of the input's pixels. Empty if the
/// region is neither. Any guess goes into `doubt`.
[[nodiscard]] std::optional<Array> region_on_pixels(const Input& input, const Region& region, std::string& doubt);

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

 private:
  void read_boxes();
  void list_folder();

  const GivenRegions* given_;
  const std::vector<InputSource>* inputs_;
  GivenAttribution as_maps_;
  std::optional<MapStack> stack_;
  std::vector<Region> in_order_;
  std::map<std::string, Region> boxes_;  ///< by an input's name without its extension, as `files_` is
  std::map<std::string, std::filesystem::path> files_;
};

}  // namespace incompat::detail
