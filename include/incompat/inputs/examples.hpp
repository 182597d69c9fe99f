/// A data set as a stream: one example after another, never going back, so that it need not fit in memory.
///
///     class Noise final : public ExampleStream {
///      public:
///       std::optional<std::string> next() override {
///         return ++count_ <= 100 ? std::optional("noise-" + std::to_string(count_)) : std::nullopt;
///       }
///       Example load() override { return {.input = {.shape = {8}, .values = noise_number(count_)}}; }
///
///      private:
///       int count_ = 0;
///     };
#pragma once

#include "incompat/inputs/input.hpp"

namespace incompat {

/// A user's own attribution: an array, a file, or a function. With several inputs an array's first axis lists them, and
/// a folder or an .npz file may hold one map under each input's name. A stream brings the maps itself, and then only
/// the name and the pooling are given here.
struct GivenAttribution {
  std::string name;
  std::optional<Array> map{};
  std::filesystem::path file{};
  std::string pool = "sum";  ///< or mean, or abs
  std::function<Array(Index position)> of_input{};
  std::string encoding{};  ///< of the file, if it is a table; UTF-8 when empty
};

/// Each input's region: an array, a function, or a file. The file may be an array, a mask image, a table of boxes, or a
/// folder or an .npz file with one under each input's name.
struct GivenRegions {
  std::optional<Array> values{};  ///< with several inputs, its first axis lists them
  std::filesystem::path file{};
  std::function<std::optional<Region>(Index position)> of_input{};
  std::string encoding{};  ///< of the file, if it is a table; UTF-8 when empty
};

/// A score that was computed elsewhere.
struct GivenScore {
  std::string name;
  bool higher_is_better = true;
  std::map<std::string, Vector> values{};  ///< by method, one for each input; NaN where there is none
};

/// One input, with what belongs to it.
struct Example {
  Input input;
  std::optional<Index> target{};  ///< that of the run's options when empty
  std::vector<Array> maps{};      ///< one for each of the run's given attributions
  std::optional<Region> region{};

  /// By given score, and then by method. A run fills these in from its options.
  std::map<std::string, std::map<std::string, double>> scores{};
};

class ExampleStream {
 public:
  ExampleStream() = default;
  ExampleStream(const ExampleStream&) = delete;
  ExampleStream& operator=(const ExampleStream&) = delete;
  virtual ~ExampleStream() = default;

  /// Moves on, and gives the next example's name, which no other may have. Empty at the end.
  [[nodiscard]] virtual std::optional<std::string> next() = 0;

  /// The example that `next` named. It is called at most once for each, and not for most of another shard's. If it
  /// throws InvalidInput, that example fails and the others go on.
  [[nodiscard]] virtual Example load() = 0;

  /// How many there are in all, if that is known.
  [[nodiscard]] virtual std::optional<Index> size() const { return std::nullopt; }
};

}  // namespace incompat
