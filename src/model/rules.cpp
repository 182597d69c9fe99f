#include "model/rules.hpp"

#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {

DeviceChoice device_named(std::string_view text) {
  constexpr std::string_view kNumbered = "cuda:";
  if (text == "cpu") return {};
  if (text == "auto" || text == "cuda") return {.automatic = text == "auto", .any = true, .gpu = 0};
  const auto number = text.starts_with(kNumbered) ? parse_integer(text.substr(kNumbered.size())) : std::nullopt;
  require(number && *number >= 0, "'{}' is not a device. Use auto, cpu, cuda or cuda:K.", text);
  return {.gpu = number};
}

void require_precision(std::string_view text, bool on_cpu) {
  require(text == "fp32" || text == "bf16" || text == "tf32",
          "'{}' is not a precision. Use fp32, bf16, or on a GPU tf32.", text);
  require(text != "tf32" || !on_cpu, "tf32 needs a CUDA device. Use fp32 or bf16 on the CPU.");
}

bool is_out_of_memory(std::string_view message) {
  // PyTorch's on a GPU and on the CPU, cuBLAS's and cuDNN's, and ONNX Runtime's.
  constexpr std::array kWords{"out of memory", "can't allocate memory", "_ALLOC_FAILED", "Failed to allocate memory"};
  return std::ranges::any_of(kWords, [&](const char* words) { return message.find(words) != std::string_view::npos; });
}

void require_whole_numbers(const Rows& inputs) {
  require(
      (inputs.array() == inputs.array().floor()).all(),
      "the model takes whole numbers, and was to get others. Give it a [[baseline]] of whole numbers, and use methods "
      "that only remove features.");
}

}  // namespace incompat::detail
