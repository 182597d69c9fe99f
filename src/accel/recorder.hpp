/// Finds a model's trunk among the operators that it runs.
///
/// A runtime reports each operator that reads the input, or anything made of it, under PyTorch's names for the
/// operator and its arguments. The first one that is not understood ends the trunk, which is then cut back to the last
/// value that is all that the later ones read.
///
/// Where calling the runtime is dear, as in Python, the recorder also follows dense layers. It keeps them only if they
/// lead all the way to the model's result, so that the runtime is not needed at all.
#pragma once

#include <map>
#include <string_view>

#include "accel/layer.hpp"

namespace incompat::detail::network {

/// One of the trunk's values, or else a constant. A number, a flag or a list has no shape.
struct Operand {
  std::optional<Index> value{};
  Shape shape{};
  std::vector<float> numbers{};
};

/// By name. An argument that is None is left out, and one that is not constant has neither a value nor numbers.
using Operands = std::map<std::string, Operand>;

struct Trunk {
  std::vector<Layer> layers;
  Index operators = 0;    ///< how many of the first that were recorded these layers stand for
  bool is_whole = false;  ///< whether its result is the model's
};

enum class Reach : bool { kFeatureMaps, kDenseLayers };

class Recorder {
 public:
  explicit Recorder(Extent input, Reach reach = Reach::kFeatureMaps) : reach_(reach), extents_{input} {}

  /// The value of the operator's result, or nothing if it lies past the trunk. In-place forms count as the others.
  std::optional<Index> record(std::string_view name, const Operands& operands);

  /// Notes that something past the trunk reads this value.
  void read_later(Index value);

  /// Notes that this value is the model's result, with one row for each input. Call it before `read_later` on that.
  void returns(Index value);

  /// Nothing if the trunk is too short to repay the way there and back.
  [[nodiscard]] std::optional<Trunk> finish() &&;

 private:
  Reach reach_;
  std::optional<Index> first_dense_;  ///< among the layers
  bool is_whole_ = false;
  std::vector<Extent> extents_;  ///< of each value
  std::vector<Layer> layers_;    ///< one for each operator
  std::vector<Index> read_later_;
};

}  // namespace incompat::detail::network
