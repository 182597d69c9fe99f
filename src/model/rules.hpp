#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The decisions about a model that the runtimes and the Python package must make alike. They take plain names and
/// shapes, so that neither side needs the other's tensors.
namespace incompat::detail {

/// The keys under which an ONNX file may describe itself. The first that is present is read.
inline constexpr std::array<const char*, 2> kOnnxMetadataKeys{"incompat", "incompat.json"};

struct NamedOutput {
  std::string name;
  bool real = true;  ///< a tensor of floating-point numbers that the caller can read
};

/// The position of the real output named "logits", or else of the first real one, since converted classifiers put the
/// predicted label first. Empty when none is real.
[[nodiscard]] std::optional<std::size_t> output_to_explain(const std::vector<NamedOutput>& outputs);

struct DeviceChoice {
  bool automatic = false;             ///< a GPU if there is one, and else the CPU
  std::optional<std::int64_t> gpu{};  ///< the one to use or to try; empty for the CPU
};

/// Reads auto, cpu, cuda or cuda:K, and refuses anything else.
[[nodiscard]] DeviceChoice device_named(std::string_view text);

/// Refuses all but fp32, bf16 and tf32, and tf32 too for a model that is known to run on the CPU.
void require_precision(std::string_view text, bool on_cpu);

/// A tensor that a forward pass computed from the input.
struct PassResult {
  std::string operation;  ///< such as "conv2d" or "aten::relu"
  std::string path;       ///< the dotted path of the module that computed it; empty for the model's own code
  std::vector<std::int64_t> shape;
};

struct ChosenLayer {
  std::size_t position = 0;  ///< among the results
  std::string name;
};

/// Grad-CAM's layer among the results of one pass, given in the order in which they were computed: the last feature
/// map inside the module that `layer` names, or the last of all when it is empty. A map that no module computed goes by
/// its operation's name.
[[nodiscard]] ChosenLayer choose_layer(const std::vector<PassResult>& results, const std::string& layer);

}  // namespace incompat::detail
