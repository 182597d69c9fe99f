/// What a user chose for the features and the baseline, parsed once and then applied to each input.
#pragma once

#include "games/tensor_game.hpp"

namespace incompat::detail {

/// An image's default grid.
inline constexpr Grid kUsualGrid{7, 7};

struct FeatureChoice {
  /// Parses the text that the constructor of Features takes.
  [[nodiscard]] static FeatureChoice parse(const std::string& text, const std::string& encoding = {});
  [[nodiscard]] static FeatureChoice of_labels(Array labels, const std::filesystem::path& file = {});

  std::function<Features(const Input&)> of{};
  std::filesystem::path file{};  ///< where the labels came from
};

struct BaselineChoice {
  /// Parses zero, a number, mean, min, max, blur[:SIGMA], road[:SIGMA], or the path of an array or image.
  [[nodiscard]] static BaselineChoice parse(const std::string& text, const std::string& encoding = {});
  [[nodiscard]] static BaselineChoice of_values(Array values);

  /// Returns the baseline for one input. Whatever had to be guessed is added to the input's warnings.
  std::function<Vector(Input&, Spelling)> of{};
  std::optional<double> road_noise{};  ///< empty unless removed pixels are imputed, as in ROAD
  std::filesystem::path file{};        ///< where the values or the image came from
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

}  // namespace incompat::detail
