/// What a user chose for the features and the baseline, parsed once and then applied to each input.
#pragma once

#include "games/tensor_game.hpp"
#include "io/image.hpp"

namespace incompat::detail {

/// An image's default grid.
inline constexpr Grid kUsualGrid{7, 7};

struct FeatureChoice {
  enum class Kind : std::uint8_t { kUsual, kEntries, kPixels, kGrid, kSegments, kLabels, kTime, kChannels, kBoth };

  /// Parses the text that the constructor of Features takes.
  [[nodiscard]] static FeatureChoice parse(const std::string& text, const std::string& encoding = {});
  [[nodiscard]] Features of(const Input& input) const;

  Kind kind = Kind::kUsual;
  Grid grid{};
  Index segments = 0;
  std::optional<Index> windows{};  ///< in time; one for each step when empty
  Array labels{};
  std::filesystem::path file{};  ///< where the labels came from
};

struct BaselineChoice {
  enum class Kind : std::uint8_t { kValues, kMean, kLeast, kLargest, kBlur, kImage, kRoad };

  /// Parses zero, a number, constant:V, mean, min, max, blur[:SIGMA], road[:SIGMA], or the path of an array or image.
  [[nodiscard]] static BaselineChoice parse(const std::string& text, const std::string& encoding = {});

  /// The baseline for one input. Whatever had to be guessed is added to the input's warnings.
  [[nodiscard]] Vector of(Input& input, Spelling spelling) const;

  Kind kind = Kind::kValues;
  Array values = Array::of_number(0);
  std::optional<double> sigma{};  ///< a blur's width or ROAD's noise; the default when empty
  Image image{};                  ///< not yet preprocessed, since that depends on the input
  std::filesystem::path file{};   ///< where the values or the image came from
};

struct Background {
  [[nodiscard]] static Background read(const std::vector<InputSource>& sources);

  /// The rows, with their columns in the input's order. A doubt about that order is added to the input's warnings.
  [[nodiscard]] std::shared_ptr<const Rows> of(Input& input) const;

  /// A hash of the rows, by which a run folder notices another background.
  [[nodiscard]] std::string fingerprint() const;

  std::shared_ptr<const Rows> rows{};  ///< null when there is none
  Shape shape{};                       ///< of one row
  std::vector<std::string> names{};
  std::vector<std::string> warnings{};
  std::vector<std::filesystem::path> files{};
};

struct Removal {
  FeatureChoice features;
  BaselineChoice baseline;
  Background background{};
  Spelling spelling = as_flag;
  std::uint64_t seed = 0;
};

/// The game in which a removed feature's entries take the baseline's or the background's values. The model must outlive
/// it.
[[nodiscard]] std::shared_ptr<Game> baseline_game(Model& model, Input input, const Removal& removal);

/// A game with the given one's model, input and features, and another baseline.
[[nodiscard]] std::shared_ptr<TensorGame> with_baseline(const TensorGame& game, BaselineChoice baseline,
                                                        std::uint64_t seed);

/// Each feature's name, where the input or the kind of features gives one.
[[nodiscard]] std::vector<std::string> names_of_features(const Input& input, const Features& features);

}  // namespace incompat::detail
