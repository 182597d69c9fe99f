#include "games/table_game.hpp"

#include <bit>

#include "io/file.hpp"
#include "io/named_arrays.hpp"
#include "io/npy.hpp"
#include "support/hash.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

constexpr Index kMostFeaturesInTable = 24;

class TableGame final : public Game {
 public:
  explicit TableGame(Vector values) : values_(std::move(values)) {}

  Index features() const override { return std::countr_zero(static_cast<std::uint64_t>(values_.size())); }
  std::string fingerprint() const override { return hex(hash_bytes(bytes_of(values_.data(), values_.size()))); }
  const ModelInfo& model() const override { return model_of_tables(); }

  /// It is made as that of a Game in Python, from four rounded values, so that both get the same draws.
  std::string identity() const override {
    constexpr Index kOddFeatures = 0xAAAAAAAA;
    constexpr double kSteps = 64;
    const Index all = values_.size() - 1;
    const Eigen::Array4d four{values_[all], values_[0], values_[all & kOddFeatures], values_[all & ~kOddFeatures]};
    const double largest = four.abs().maxCoeff();
    std::string text = fmt::format("{} []", features());
    for (const double value : four) text += static_cast<char>(std::lrint(value / (largest > 0 ? largest : 1) * kSteps));
    return text;
  }

  Outputs play(const BitRows& kept) override {
    return {
        Vector::NullaryExpr(kept.rows(), [&](Index row) { return values_[static_cast<Index>(kept.words(row)[0])]; })};
  }

 private:
  Vector values_;
};

Vector in_order_of_masks(const Vector& values, const Array& coalitions) {
  require(coalitions.shape.size() == 2 && coalitions.shape[0] == values.size() && coalitions.shape[1] > 0,
          "it has {} values, and coalitions of shape {}. Give one row of coalitions for each value.", values.size(),
          shape_text(coalitions.shape));
  require((coalitions.values.array() == 0 || coalitions.values.array() == 1).all(),
          "its coalitions must hold zeros and ones.");
  const Index features = coalitions.shape[1];
  require(features <= kMostFeaturesInTable,
          "it has {} masks of {} features. A table needs all 2^{}, and takes at most {} features.", values.size(),
          features, features, kMostFeaturesInTable);
  const Vector bits = Vector::NullaryExpr(features, [](Index i) { return std::exp2(static_cast<double>(i)); });
  const Vector positions = coalitions.matrix() * bits;
  Vector table = Vector::Constant(Index{1} << features, NAN);
  for (Index row = 0; row < values.size(); ++row) {
    double& place = table[std::lround(positions[row])];
    require(std::isnan(place) || place == values[row],
            "row {} repeats a coalition with another value. Give one value for each.", row);
    place = values[row];
  }
  const Index lacking = table.array().isNaN().count();
  require(lacking == 0,
          "it lacks {} of the {} masks of {} features. Compute those too, or write the game as a function.", lacking,
          table.size(), features);
  return table;
}

Vector table_in(const NamedArrays& arrays) {
  require(arrays.has("values"), "it has no array named values. Save the game with shapiq's save_values, as .npz.");
  const Array values = arrays.read("values");
  require(!values.shape.empty() && values.shape[0] == values.values.size(),
          "its values have shape {}. Give one number for each mask.", shape_text(values.shape));
  require(values.values.allFinite(), "its values hold NaN or infinity. Give a finite number for every mask.");
  Vector table = arrays.has("coalitions") ? in_order_of_masks(values.values, arrays.read("coalitions")) : values.values;
  const auto count = static_cast<std::uint64_t>(table.size());
  require(count > 1 && std::has_single_bit(count),
          "it has {} values and no coalitions, so it lacks {} of {} masks. Give all, or add the array coalitions.",
          count, std::bit_ceil(count + 1) - count, std::bit_ceil(count + 1));
  if (!arrays.has("normalization_value")) return table;

  // This is the game's value with nothing kept. shapiq stores the values with it in them, and others subtract it first.
  const Vector level = arrays.read("normalization_value").values;
  require(level.size() == 1 && level.allFinite(), "its normalization_value must be one finite number.");
  if (std::abs(table[0]) < std::abs(table[0] - level[0])) table.array() += level[0];
  return table;
}

}  // namespace

Vector read_game_table(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  return concerning(path.string(), [&] {
    require(extension_of(path) == ".npz", "a game's table must be a .npz file, as shapiq's save_values writes.");
    return table_in(parse_named_arrays(bytes));
  });
}

const ModelInfo& model_of_tables() {
  constexpr Index kBatchOfTable = 8192;
  static const ModelInfo info{.name = "Game",
                              .output = OutputKind::kValues,
                              .precision = "fp64",
                              .is_plain_function = true,
                              .batch = kBatchOfTable};
  return info;
}

std::shared_ptr<Game> table_game(Vector values) { return std::make_shared<TableGame>(std::move(values)); }

}  // namespace incompat::detail
