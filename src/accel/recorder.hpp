/// Finds a model's trunk among the operators that it runs.
///
/// A runtime reports each operator that reads the input, or anything made of it, under PyTorch's names for the
/// operator and its arguments. The first one that is not understood ends the trunk, which is then cut back to the last
/// bottleneck: a value such that no later operator reads an earlier one.
///
/// Where calling the runtime is slow, as in Python, the recorder also follows dense layers. It keeps them only if they
/// lead all the way to the model's result, so that the runtime is not needed at all.
#pragma once

#include <map>
#include <string_view>

#include "accel/layer.hpp"

namespace incompat::detail::accel {

/// One of the trunk's values, or else a constant. A number, a flag or a list has no shape.
struct Operand {
  std::optional<Index> value{};
  Shape shape{};
  std::vector<float> numbers{};
};

/// Operands by their names. One that is None is left out, and an unknown one has neither a value nor numbers.
using Operands = std::map<std::string, Operand>;

/// Returns the layer that is equivalent to one of PyTorch's operators, if any. `extents` has each earlier value's size.
[[nodiscard]] std::optional<Layer> layer_for(std::string_view name, const Operands& operands,
                                             const std::vector<Extent>& extents);

/// Returns the layer for an operator after the last feature map: a global mean, flattening or a dense layer. A flat
/// value keeps the extent of its map, and a dense layer is a convolution whose window covers the map.
[[nodiscard]] std::optional<Layer> dense_layer_for(std::string_view name, const Operands& operands,
                                                   const std::vector<Extent>& extents);

struct Trunk {
  std::vector<Layer> layers;
  Index operators = 0;          ///< how many of the recorded operators the layers replace
  bool is_whole_model = false;  ///< whether its result is the model's
};

enum class Scope : bool { kFeatureMaps, kDenseLayers };

class Recorder {
 public:
  explicit Recorder(Extent input, Scope scope = Scope::kFeatureMaps) : scope_(scope), extents_{input} {}

  /// Returns the value of the operator's result, or nothing if it lies past the trunk. It takes in-place forms too.
  std::optional<Index> record(std::string_view name, const Operands& operands);

  /// Notes that something past the trunk reads this value.
  void note_outside_read(Index value);

  /// Notes that this value is the model's result, with one row for each input. Call it before noting a read.
  void note_result(Index value);

  /// Returns nothing if the trunk is too short to repay copying its input and its result.
  [[nodiscard]] std::optional<Trunk> finish() &&;

 private:
  Scope scope_;
  std::optional<Index> first_dense_;  ///< the position of the first dense layer
  bool is_whole_model_ = false;
  std::vector<Extent> extents_;  ///< one for each value
  std::vector<Layer> layers_;    ///< one for each operator
  std::vector<Index> outside_reads_;
};

}  // namespace incompat::detail::accel
