// The game in which a removed feature's entries take a baseline's values, or those of each background row in turn.

#include "games/names.hpp"
#include "games/removal.hpp"
#include "games/road.hpp"
#include "inputs/columns.hpp"
#include "inputs/geometry.hpp"
#include "io/npy.hpp"
#include "model/batches.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::detail {
namespace {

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
  require(names == 0 || names == entries || names == features.count() || names_members_of(input, features) ||
              (names == geometry.channels && (geometry.is_series || geometry.is_volume)),
          "there are {} names for {} entries. Give one for each, or one for each of the {} features.", names, entries,
          features.count());
  const auto is_entry = [&](Index entry) { return entry >= 0 && entry < entries; };
  const auto fits = [&](Index size) { return size == 0 || size == entries; };
  require(std::ranges::all_of(input.discrete, is_entry) && fits(input.column_spreads.size()) &&
              fits(std::ssize(input.shown)),
          "the input's discrete entries, spreads or shown values do not fit its {} entries.", entries);
}

/// Refuses rows that hold a missing value, unless the model takes those.
void require_model_takes_missing(Model& model, const Input& input, const Rows& rows, std::string_view what) {
  if (!rows.hasNaN() || on_calling_thread([&] { return takes_missing_values(model, input.shape, rows); })) return;
  const auto values = rows.row(row_with_most_missing(rows));
  Index first = 0;
  values.array().isNaN().maxCoeff(&first);
  const bool is_named = !input.shown.empty() && std::ssize(input.entry_names) == values.size();
  refuse("{} holds NaN or infinity{}. Replace those values.", what,
         is_named
             ? fmt::format(" in the column '{}', which the model does not take", printable(input.entry_names[first]))
             : "");
}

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
  require_model_takes_missing(model, input, rows, has_background ? "the background" : "the baseline");
  if (rows.rows() > 1 && input.shape.size() == 1) input.column_spreads = spreads_of_columns(rows);
  if (model.info().takes_codes && (input.values.array() == input.values.array().floor()).all()) {
    input.discrete = indices_below(input.values.size());
  }
  replacement->explained =
      std::make_shared<ExplainedInput>(ExplainedInput{input.shape, input.values, rows.row(0), features->owner()});
  const std::optional<double> road_noise = removal.baseline.road_noise;
  if (road_noise)
    input.notices.emplace_back("Under ROAD's removal, whatever keeps features in part or needs a baseline takes zero.");
  auto game = std::make_shared<TensorGame>(
      TensorGame::Parts{&model, std::move(input), std::move(features), std::move(replacement)});
  return road_noise ? road_game(*game, *road_noise, removal.seed) : game;
}

}  // namespace

TensorGame::TensorGame(Parts parts)
    : parts_(std::move(parts)),
      is_code_(Eigen::ArrayX<bool>::Constant(input().values.size(), false)),
      has_missing_(parts_.replacement->has_missing || input().values.hasNaN()),
      distances_(Vector::Zero(input().values.size())) {
  is_code_(input().discrete).setConstant(true);
  const auto values = input().values.array();
  for (Index row = 0; row < background().rows(); ++row) {
    const auto other = background().row(row).transpose().array();
    const auto differ = values != other && !(values.isNaN() && other.isNaN());
    distances_.array() +=
        (is_code_ || values.isNaN() || other.isNaN()).select(differ.cast<double>(), (values - other).abs());
  }
  distances_ /= static_cast<double>(background().rows());
}

/// The bytes are those of floats, with -0 as 0 and one kind of NaN, so that the type in which an input was saved does
/// not change its random draws.
std::string TensorGame::identity() const {
  const Vector& values = input().values;
  const Eigen::VectorXf rounded = values.array().isNaN().select(NAN, values.cast<float>().array() + 0.0F);
  return std::string(bytes_of(rounded.data(), rounded.size()));
}

std::vector<std::string> TensorGame::feature_names() const { return names_of_features(input(), partition()); }

std::vector<Index> TensorGame::inert_features() const {
  const Vector differences = partition().sum(live_entries());
  std::vector<Index> inert;
  for (Index i = 0; i < differences.size(); ++i) {
    if (differences[i] == 0) inert.push_back(i);
  }
  return inert;
}

/// Runs each mask with each row of the background. A batch may end in the middle of a mask's rows.
template <class Masks>
void TensorGame::expand_on_host(const Features& features, const Masks& kept, Index batch, const OutputSink& sink) {
  // A code or a missing value cannot be kept in part, so it is kept whole when its share is at least one half.
  const auto mixed = [&](Index entry, double other, double share) {
    const double own = input().values[entry];
    if (share == 0 || share == 1 || is_code_[entry] || std::isnan(own + other)) return share >= 0.5 ? own : other;
    return other + share * (own - other);
  };
  Vector shares(input().values.size());
  Rows inputs;
  const auto run = [&](Index first, Index count) {
    inputs.resize(count, shares.size());
    for (Index i = 0; i < inputs.rows(); ++i) {
      const auto [mask, turn] = std::ldiv(first + i, background().rows());
      for (Index entry = 0; (turn == 0 || i == 0) && entry < shares.size(); ++entry) {
        shares[entry] = static_cast<double>(kept(mask, features.owner()[entry]));
      }
      const auto other = background().row(turn);
      for (Index entry = 0; entry < shares.size(); ++entry)
        inputs(i, entry) = mixed(entry, other[entry], shares[entry]);
    }
    return runner().forward(input().shape, inputs);
  };
  in_batches(kept.rows() * rows_per_mask(), batch, run,
             [&](Index /*first*/, const Outputs& outputs) { sink(outputs); });
}

/// These few masks are expanded on the host, because setting up the model's device would cost more than it saves.
Outputs TensorGame::play(const BitRows& kept) {
  Outputs all;
  expand_on_host(partition(), kept, kept.rows() * rows_per_mask(), [&](const Outputs& outputs) { all = outputs; });
  return all;
}

void TensorGame::play_batches(const BitRows& kept, Index batch, const OutputSink& sink) {
  play_on(partition(), kept, batch, sink);
}

void TensorGame::blend_batches(const Rows& kept, Index batch, const OutputSink& sink) {
  blend_on(partition(), kept, batch, sink);
}

void TensorGame::play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) {
  if (!is_plain()) return expand_on_host(features, kept, batch, sink);
  runner().forward_masked({&input().shape, &input().values, &baseline(), &features.owner(), batch}, kept, sink);
}

void TensorGame::blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink) {
  if (!is_plain()) return expand_on_host(features, kept, batch, sink);
  runner().forward_blended({&input().shape, &input().values, &baseline(), &features.owner(), batch}, kept, sink);
}

std::shared_ptr<TensorGame> TensorGame::rebuilt(Parts parts) const {
  return std::make_shared<TensorGame>(std::move(parts));
}

std::shared_ptr<TensorGame> TensorGame::moved_to(Vector values) const {
  Parts moved = parts_;
  moved.input.values = std::move(values);
  check(moved.input);
  return rebuilt(std::move(moved));
}

std::shared_ptr<TensorGame> TensorGame::regrouped(Features features) const {
  return rebuilt({parts_.model, input(), std::make_shared<Features>(std::move(features)), parts_.replacement});
}

std::shared_ptr<TensorGame> TensorGame::on_model(Model& model) const {
  return rebuilt({&model, input(), parts_.features, parts_.replacement});
}

std::shared_ptr<Game> baseline_game(Model& model, Input input, const Removal& removal) {
  check(input);
  auto features = std::make_shared<Features>(removal.features.of(input));
  check_description(input, *features);
  if (input.values.hasNaN()) require_model_takes_missing(model, input, input.values.transpose(), "the input");
  return game_on(model, std::move(input), std::move(features), removal);
}

std::shared_ptr<TensorGame> with_baseline(const TensorGame& game, BaselineChoice baseline, std::uint64_t seed) {
  return game_on(*game.parts().model, game.input(), std::make_shared<Features>(game.partition()),
                 {.features = {}, .baseline = std::move(baseline), .seed = seed});
}

}  // namespace incompat::detail
