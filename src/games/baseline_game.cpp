// The game in which a removed feature's entries take a baseline's values, or those of each background row in turn.
#include <numeric>

#include "games/removal.hpp"
#include "games/road.hpp"
#include "games/tensor_game.hpp"
#include "inputs/columns.hpp"
#include "inputs/geometry.hpp"
#include "io/npy.hpp"
#include "model/batches.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

void check(const Input& input) {
  require(!input.shape.empty() && input.values.size() > 0 && count_of(input.shape) == input.values.size(),
          "the input has shape {} and {} values. They must agree, and not be empty.", shape_text(input.shape),
          input.values.size());
  require(input.values.size() <= limits::kInputEntries, "an input of shape {} is past the limit of {} entries.",
          shape_text(input.shape), limits::kInputEntries);
  require(!input.values.array().isInf().any(), "the input holds NaN or infinity. Replace those values.");
}

void check_description(const Input& input, const Features& features) {
  const Index entries = input.values.size();
  const Index names = std::ssize(input.entry_names);
  const Geometry geometry(input);
  require(names == 0 || names == entries || names == features.count() ||
              (names == geometry.channels && (geometry.is_series || geometry.is_volume)),
          "there are {} names for {} entries. Give one for each, or one for each of the {} features.", names, entries,
          features.count());
  const auto is_entry = [&](Index entry) { return entry >= 0 && entry < entries; };
  const auto fits = [&](Index size) { return size == 0 || size == entries; };
  require(std::ranges::all_of(input.discrete, is_entry) && fits(input.column_spreads.size()) &&
              fits(std::ssize(input.shown)),
          "the input's discrete entries, spreads or shown values do not fit its {} entries.", entries);
}

/// NaN stands for a missing value. This refuses values that hold one, unless the model gives finite outputs on them.
void require_model_takes_missing(Model& model, const Input& input, const Eigen::RowVectorXd& values,
                                 std::string_view what) {
  if (!values.hasNaN()) return;
  try {
    if (model.forward(input.shape, values).values.allFinite()) return;
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch): the error below names the cause better
  }
  Index first = 0;
  values.array().isNaN().maxCoeff(&first);
  const bool is_named = !input.shown.empty() && std::ssize(input.entry_names) == values.size();
  refuse("{} holds NaN or infinity{}. Replace those values.", what,
         is_named
             ? fmt::format(" in the column '{}', which the model does not take", printable(input.entry_names[first]))
             : "");
}

/// The values that removed entries take. A game has many copies at noisy inputs, so they all share one of these.
struct Replacement {
  std::shared_ptr<const Rows> rows;
  Vector mean;
  bool has_missing = false;
  std::shared_ptr<const ExplainedInput> explained;  ///< the input without noise
};

class BaselineGame final : public TensorGame {
 public:
  BaselineGame(Model& model, Input input, std::shared_ptr<const Features> features,
               std::shared_ptr<const Replacement> replacement)
      : model_(&model),
        input_(std::move(input)),
        features_(std::move(features)),
        replacement_(std::move(replacement)),
        is_code_(Flags::Constant(input_.values.size(), false)),
        has_missing_(replacement_->has_missing || input_.values.hasNaN()) {
    is_code_(input_.discrete).setConstant(true);
    measure_distances();
  }

  const ModelInfo& model() const override { return model_->info(); }
  const Input& input() const override { return input_; }
  const Features& partition() const override { return *features_; }
  const Rows& background() const override { return *replacement_->rows; }
  const Vector& baseline() const override { return replacement_->mean; }
  const Vector& distances() const override { return distances_; }
  bool has_missing_values() const override { return has_missing_; }
  Index features() const override { return features_->count(); }
  Index rows_per_mask() const override { return background().rows(); }
  bool can_blend() const override { return std::ssize(input_.discrete) < input_.values.size(); }
  std::vector<std::string> feature_names() const override { return names_of_features(input_, *features_); }

  Model& runner() const override {
    model_->set_explained_input(replacement_->explained);
    return *model_;
  }

  /// The bytes are those of floats, with -0 as 0 and one kind of NaN, so that the type in which an input was saved does
  /// not change its random draws.
  std::string identity() const override {
    const Eigen::VectorXf rounded =
        input_.values.array().isNaN().select(NAN, input_.values.cast<float>().array() + 0.0F);
    return std::string(bytes_of(rounded.data(), rounded.size()));
  }

  std::vector<Index> inert_features() const override {
    const Vector differences = features_->sum(distances_);
    std::vector<Index> inert;
    for (Index i = 0; i < differences.size(); ++i) {
      if (differences[i] == 0) inert.push_back(i);
    }
    return inert;
  }

  /// These few masks are expanded on the host, because setting up the model's device would cost more than it saves.
  Outputs play(const BitRows& kept) override {
    Outputs all;
    expand_on_host(*features_, kept, kept.rows() * rows_per_mask(), [&](const Outputs& outputs) { all = outputs; });
    return all;
  }

  void play_batches(const BitRows& kept, Index batch, const OutputSink& sink) override {
    play_on(*features_, kept, batch, sink);
  }

  void blend_batches(const Rows& kept, Index batch, const OutputSink& sink) override {
    blend_on(*features_, kept, batch, sink);
  }

  void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) override {
    if (!is_plain()) return expand_on_host(features, kept, batch, sink);
    runner().forward_masked(masked_input(features, batch), kept, sink);
  }

  void blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink) override {
    if (!is_plain()) return expand_on_host(features, kept, batch, sink);
    runner().forward_blended(masked_input(features, batch), kept, sink);
  }

  std::shared_ptr<TensorGame> moved_to(Vector values) const override {
    Input moved = input_;
    moved.values = std::move(values);
    check(moved);
    return std::make_shared<BaselineGame>(*model_, std::move(moved), features_, replacement_);
  }

  std::shared_ptr<TensorGame> regrouped(Features features) const override {
    return std::make_shared<BaselineGame>(*model_, input_, std::make_shared<Features>(std::move(features)),
                                          replacement_);
  }

  std::shared_ptr<TensorGame> on_model(Model& model) const override {
    return std::make_shared<BaselineGame>(model, input_, features_, replacement_);
  }

 private:
  /// Whether a masked input is plain arithmetic on one baseline, which a runtime can do on its own device.
  [[nodiscard]] bool is_plain() const { return rows_per_mask() == 1 && input_.discrete.empty() && !has_missing_; }

  [[nodiscard]] MaskedInput masked_input(const Features& features, Index batch) const {
    return {&input_.shape, &input_.values, &baseline(), &features.owner(), batch};
  }

  void measure_distances() {
    const auto values = input_.values.array();
    distances_ = Vector::Zero(values.size());
    for (Index row = 0; row < background().rows(); ++row) {
      const auto other = background().row(row).transpose().array();
      const auto differ = values != other && !(values.isNaN() && other.isNaN());
      distances_.array() +=
          (is_code_ || values.isNaN() || other.isNaN()).select(differ.cast<double>(), (values - other).abs());
    }
    distances_ /= static_cast<double>(background().rows());
  }

  /// A code or a missing value cannot be kept in part, so it is kept whole when its share is at least one half.
  [[nodiscard]] double mixed(Index entry, double other, double share) const {
    const double own = input_.values[entry];
    if (share == 0 || share == 1 || is_code_[entry] || std::isnan(own + other)) return share >= 0.5 ? own : other;
    return other + share * (own - other);
  }

  /// Runs each mask with each row of the background. A batch may end in the middle of a mask's rows.
  template <class Masks>
  void expand_on_host(const Features& features, const Masks& kept, Index batch, const OutputSink& sink) {
    const Index total = kept.rows() * rows_per_mask();
    Vector shares(input_.values.size());
    Rows inputs;
    const auto run = [&](Index first, Index count) {
      inputs.resize(count, shares.size());
      for (Index i = 0; i < inputs.rows(); ++i) {
        const auto [mask, turn] = std::ldiv(first + i, rows_per_mask());
        for (Index entry = 0; (turn == 0 || i == 0) && entry < shares.size(); ++entry) {
          shares[entry] = static_cast<double>(kept(mask, features.owner()[entry]));
        }
        const auto other = background().row(turn);
        for (Index entry = 0; entry < shares.size(); ++entry)
          inputs(i, entry) = mixed(entry, other[entry], shares[entry]);
      }
      return runner().forward(input_.shape, inputs);
    };
    in_batches(total, batch, run, [&](Index /*first*/, const Outputs& outputs) { sink(outputs); });
  }

  Model* model_;
  Input input_;
  std::shared_ptr<const Features> features_;
  std::shared_ptr<const Replacement> replacement_;
  Flags is_code_;
  bool has_missing_;
  Vector distances_;
};

std::shared_ptr<TensorGame> game_on(Model& model, Input input, std::shared_ptr<const Features> features,
                                    const Removal& removal) {
  auto replacement = std::make_shared<Replacement>();
  const bool has_background = removal.background.rows != nullptr;
  replacement->rows = has_background
                          ? removal.background.of(input)
                          : std::make_shared<const Rows>(removal.baseline.of(input, removal.spelling).transpose());
  const Rows& rows = *replacement->rows;
  replacement->mean = rows.rows() == 1 ? Vector(rows.row(0)) : means_of_columns(rows);
  replacement->has_missing = rows.hasNaN();
  if (Index most_missing = 0; replacement->has_missing) {
    rows.array().isNaN().rowwise().count().maxCoeff(&most_missing);
    require_model_takes_missing(model, input, rows.row(most_missing),
                                has_background ? "the background" : "the baseline");
  }
  if (rows.rows() > 1 && input.shape.size() == 1) input.column_spreads = spreads_of_columns(rows);
  if (model.info().takes_codes && (input.values.array() == input.values.array().floor()).all()) {
    input.discrete.resize(input.values.size());
    std::iota(input.discrete.begin(), input.discrete.end(), 0);
  }
  replacement->explained =
      std::make_shared<ExplainedInput>(ExplainedInput{input.shape, input.values, rows.row(0), features->owner()});
  const bool is_road = removal.baseline.kind == BaselineChoice::Kind::kRoad;
  if (is_road)
    input.notices.emplace_back("Under ROAD's removal, whatever keeps features in part or needs a baseline takes zero.");
  auto game = std::make_shared<BaselineGame>(model, std::move(input), std::move(features), std::move(replacement));
  return is_road ? road_game(std::move(game), removal.baseline.sigma.value_or(kRoadNoise), removal.seed) : game;
}

}  // namespace

std::shared_ptr<Game> baseline_game(Model& model, Input input, const Removal& removal) {
  check(input);
  auto features = std::make_shared<Features>(removal.features.of(input));
  check_description(input, *features);
  require_model_takes_missing(model, input, input.values.transpose(), "the input");
  return game_on(model, std::move(input), std::move(features), removal);
}

std::shared_ptr<TensorGame> with_baseline(const TensorGame& game, BaselineChoice baseline, std::uint64_t seed) {
  return game_on(game.runner(), game.input(), std::make_shared<Features>(game.partition()),
                 {.features = {}, .baseline = std::move(baseline), .seed = seed});
}

}  // namespace incompat::detail
