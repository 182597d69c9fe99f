#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "incompat/types.hpp"

/// Where and how a model file runs, which the runtimes and the Python package must decide alike.
namespace incompat::detail {

/// The keys under which an ONNX file may describe itself. The first that is present is read.
inline constexpr std::array<const char*, 2> kOnnxMetadataKeys{"incompat", "incompat.json"};

struct DeviceChoice {
  bool automatic = false;             ///< a GPU if there is one, and else the CPU
  bool any = false;                   ///< no GPU was named
  std::optional<std::int64_t> gpu{};  ///< the one to use or to try; empty for the CPU
};

/// Reads auto, cpu, cuda or cuda:K, and refuses anything else.
[[nodiscard]] DeviceChoice device_named(std::string_view text);

/// Refuses all but fp32, bf16 and tf32, and tf32 too for a model that is known to run on the CPU.
void require_precision(std::string_view text, bool on_cpu);

/// Whether an error's text says that a smaller batch may work. The runtimes' types of error do not tell.
[[nodiscard]] bool is_out_of_memory(std::string_view message);

/// Whether a model on the CPU is called on one thread. A small model's threads would mostly wait for each other, and
/// far longer while workers have the cores. Threads change its rounding, so the rule does not look at the workers.
[[nodiscard]] inline bool runs_on_one_thread(Index weights, Index entries) {
  constexpr double kMostWeightsTimesEntries = 5e8;
  return weights > 0 && static_cast<double>(weights) * static_cast<double>(entries) <= kMostWeightsTimesEntries;
}

/// This is the notice for a model whose graph was recorded while it trained.
inline constexpr const char* kTracedInTraining =
    "The model was traced in training mode, and is run as after eval(): normalisation uses its stored statistics, and "
    "dropout, which would give two answers for one input, is off.";

/// Refuses fractions, which a cast for a model that takes integers would silently round.
void require_whole_numbers(const Rows& inputs);

}  // namespace incompat::detail
