#include "incompat/probe/probe.hpp"

#include <array>
#include <bit>
#include <unordered_set>

#include "games/labels.hpp"
#include "inputs/geometry.hpp"
#include "probe/checks.hpp"
#include "probe/for_search.hpp"
#include "probe/options.hpp"
#include "probe/region.hpp"
#include "probe/state.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

/// Two answers to one input that are further apart than this share differ by more than rounding.
constexpr double kSameAnswerWithin = 1e-4;

/// A CPU is quickest while a batch's activations stay in its cache, and a GPU wants more at once.
Index batch_for(const ProbeOptions& options, const ModelInfo& info, Index entries) {
  const Index chosen = info.device == "cpu" ? std::clamp<Index>(1'300'000 / entries, 1, info.batch.value_or(128))
                                            : std::clamp<Index>(20'000'000 / entries, 1, 1024);
  const Index batch = options.batch.value_or(chosen);
  require(batch > 0, "the batch size is {}. It must be at least 1.", batch);
  return std::min(batch, std::max<Index>(1, limits::kArrayElements / entries));
}

/// Turns masks on groups of a game's features into masks on those features.
BitRows ungrouped(const BitRows& kept, const Features& groups) {
  BitRows result(kept.rows(), std::ssize(groups.owner()));
  for (Index row = 0; row < result.rows(); ++row) {
    for (Index feature = 0; feature < result.columns(); ++feature) {
      if (kept(row, groups.owner()[feature])) result.set(row, feature);
    }
  }
  return result;
}

/// Gives what `hash_bytes` gives for each row. Each step of a hash waits for the last, so four rows go side by side.
std::vector<std::uint64_t> keys_of_blends(const Rows& kept, std::uint64_t start) {
  constexpr Index kAbreast = 4;
  std::vector<std::uint64_t> keys(kept.rows());
  for (Index first = 0; first < kept.rows(); first += kAbreast) {
    std::array<Index, kAbreast> rows{};
    for (Index i = 0; i < kAbreast; ++i) rows[i] = std::min(first + i, kept.rows() - 1);
    std::array<std::uint64_t, kAbreast> states{};
    states.fill(combine(start, kept.cols() * sizeof(double)));
    for (Index column = 0; column < kept.cols(); ++column) {
#pragma GCC unroll 4
      for (Index i = 0; i < kAbreast; ++i) {
        states[i] = scramble(states[i] ^ std::bit_cast<std::uint64_t>(kept(rows[i], column))) + kGoldenGamma;
      }
    }
    for (Index i = 0; i < kAbreast; ++i) keys[rows[i]] = scramble(states[i]);
  }
  return keys;
}

/// The outputs at one mask, unread. A game that averages over many rows gives them in several batches.
std::vector<Outputs> outputs_at_mask(ProbeState& state, const BitRows& mask) {
  Game& game = *state.game;
  const Index rows = game.rows_per_mask();
  std::vector<Outputs> batches;
  if (rows == 1) batches.push_back(play_once(game, mask));
  if (rows > 1) play_masks(game, mask, state.family->batch, [&](const Outputs& batch) { batches.push_back(batch); });
  const Index first = batches.empty() ? 0 : batches[0].values.rows();
  if (rows == 1 || first == 0) require_rows(first, rows);
  state.family->count_passes(rows, false, rows);
  return batches;
}

/// Adds a mask that `outputs_at_mask` has run, and has already counted, to the pool.
void add_to_pool(ProbeState& state, const BitRows& mask, const std::vector<Outputs>& batches) {
  const std::uint64_t key = state.keys_of(mask, state.features())[0];
  if (state.pool.has(key)) return;  // every feature is inert
  for (const Outputs& outputs : batches) {
    for (Index row = 0; row < outputs.values.rows(); ++row) state.family->read(outputs, row);  // for the gauge
  }
  const auto repeat = [&](const OutputSink& sink) {
    for (const Outputs& outputs : batches) sink(outputs);
  };
  state.pool.add(key, state.family->read_masks(1, state.game->rows_per_mask(), repeat, Counted::kNo)[0]);
  state.pool.list(mask, 0, 0);
}

/// Runs the masks that keep everything and nothing, whose outputs settle the target and the kind of output.
void settle_readout(ProbeState& state) {
  ProbeFamily& family = *state.family;
  const BitRows nothing(1, state.features().count());
  const BitRows everything = nothing.flipped();
  const std::vector<Outputs> at_input = outputs_at_mask(state, everything);
  const Rows again = outputs_at_mask(state, everything)[0].values;
  const std::vector<Outputs> at_baseline = outputs_at_mask(state, nothing);

  // A model may learn what it is from its first pass, so its description is read only now.
  const ModelInfo& model = state.game->model();
  const auto explore = [&](const Rows& seen) { return reach_of_outputs(state, seen); };
  family.readout = std::make_shared<const Readout>(model, family.options, at_input[0], at_baseline[0], explore);
  for (const Notice& notice : model.notices) family.notice(notice);
  for (const Notice& notice : family.readout->notices()) family.notice(notice);

  const Rows& first = at_input[0].values;
  if (again.cols() != first.cols() || again.rows() != first.rows() ||
      (again - first).norm() > kSameAnswerWithin * first.norm()) {
    family.note_randomness();
  }
  add_to_pool(state, nothing, at_baseline);
  add_to_pool(state, everything, at_input);
}

/// Reads each key from the pool, after the rows whose keys were not in it have been run and passed to `on_added`.
Vector read_through_pool(Probe& probe, const std::vector<std::uint64_t>& keys, Reading reading, const PlayRows& play,
                         const std::function<void(Index row)>& on_added = {}) {
  MaskPool& pool = probe.state().pool;
  ProbeFamily& family = *probe.state().family;
  std::vector<Index> fresh;
  std::unordered_set<std::uint64_t> queued;
  for (Index i = 0; i < std::ssize(keys); ++i) {
    if (!pool.has(keys[i]) && queued.insert(keys[i]).second) fresh.push_back(i);
  }
  family.admit(reading);
  if (fresh.size() > 1) check_batching(probe);
  const std::vector<Readings> found = run_or_replay(probe, keys, fresh, play);
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    pool.add(keys[fresh[i]], found[i]);
    if (on_added) on_added(fresh[i]);
  }
  Vector result(std::ssize(keys));
  for (Index i = 0; i < result.size(); ++i) result[i] = pool.at(keys[i]).at(family.readout->position_of(reading));
  family.watch(result, reading);
  return result;
}

}  // namespace

Probe::Probe(Model& model, Input input, const ProbeOptions& options)
    : Probe(baseline_game(model, std::move(input), removal_of(options)), options) {}

Probe::Probe(std::shared_ptr<Game> game, const ProbeOptions& options) {
  require(game != nullptr, "a probe needs a game. Make one with std::make_shared.");
  const bool has_its_groups = tensor_of(*game) != nullptr || &unmerged_game(*game) != game.get();
  if (options.labels && !has_its_groups) game = merged_game(std::move(game), *options.labels);
  state_ = std::make_shared<ProbeState>(std::move(game), nullptr);
  state_->family =
      std::make_shared<ProbeFamily>(ProbeFamily{.options = options,
                                                .batch = batch_for(options, model(), std::ssize(features().owner())),
                                                .stream_key = hash_bytes(state_->game->identity(), options.seed)});
  require(state_->game->rows_per_mask() > 0, "the game gives no row of outputs for a mask. It needs at least 1.");
  for (const std::string& text : input().notices) notice(text);
  for (const std::string& text : input().warnings) notice(text, Severity::kWarning);
  if (options.region) state_->family->region = shares_in(*this, *options.region);
  if (const auto answer = state_->game->answer()) state_->family->gauge.allow_for_log_odds(answer->error);
  settle_readout(*state_);
}

Game& Probe::game() const { return *state_->game; }
const ModelInfo& Probe::model() const { return game().model(); }
const Input& Probe::input() const { return state_->input(); }
const Features& Probe::features() const { return state_->features(); }
const Target& Probe::target() const { return state_->family->readout->target(); }
Index Probe::classes() const { return state_->family->readout->classes(); }
const ProbeOptions& Probe::options() const { return state_->family->options; }
std::vector<Index> Probe::active(const Features& features) const { return state_->active(features); }
Index Probe::batch() const { return state_->family->batch; }
Index Probe::forward_passes() const { return state_->family->forward_passes; }
Index Probe::gradient_passes() const { return state_->family->gradient_passes; }
std::uint64_t Probe::stream(std::string_view name) const { return hash_bytes(name, state_->family->stream_key); }
BitRows Probe::masks_run() const { return masks_run_on(*this, features()); }

void Probe::notice(const std::string& text, Severity severity) { state_->family->notice({severity, text}); }

const std::vector<Notice>& Probe::notices() const {
  // A model may gain a notice while it runs, as when it gives up a rewrite.
  if (state_->tensor != nullptr) {
    for (const Notice& notice : state_->tensor->parts().replacement->explained->notices) state_->family->notice(notice);
  }
  for (const Notice& notice : model().notices) state_->family->notice(notice);
  return state_->family->notices;
}

Abilities Probe::abilities() const {
  if (state_->tensor == nullptr) return {.blending = game().can_blend()};
  Abilities result = abilities_of(model(), options());
  result.blending = result.noise = game().can_blend();
  result.gradients = result.gradients && !state_->tensor->has_missing_values();
  result.image = Geometry(input()).is_image;
  return result;
}

Probe Probe::moved_to(Vector values) const {
  Probe moved = probe_in(state_->family, state_->required_tensor().moved_to(std::move(values)));
  const Vector& entries = moved.input().values;
  if (state_->family->tapes_nearby) share_tape(*this, moved, bytes_of(entries.data(), entries.size()));
  return moved;
}

double Probe::value() { return values(BitRows(1, features().count()).flipped(), features())[0]; }

double Probe::base_value() { return values(BitRows(1, features().count()), features())[0]; }

Vector Probe::values(const BitRows& kept, const Features& features, Reading reading) {
  const auto play = [&](const std::vector<Index>& fresh, const OutputSink& sink) {
    const BitRows masks = kept.select(fresh);
    if (state_->is_own(features)) {
      play_masks(game(), masks, batch(), sink);
    } else if (state_->tensor != nullptr) {
      state_->tensor->play_on(features, masks, batch(), sink);
    } else {
      play_masks(game(), ungrouped(masks, features), batch(), sink);
    }
  };
  const std::uint64_t of_features = state_->key_of(features, kept.columns());
  return read_through_pool(*this, state_->keys_of(kept, features), reading, play,
                           [&](Index row) { state_->pool.list(kept, row, of_features); });
}

Vector Probe::values(const Rows& kept, const Features& features, Reading reading) {
  // The features' key is complemented, so that no blend shares a key with a mask of bits.
  const std::vector<std::uint64_t> keys = keys_of_blends(kept, ~state_->key_of(features, kept.cols()));
  return read_through_pool(*this, keys, reading, [&](const std::vector<Index>& fresh, const OutputSink& sink) {
    if (state_->tensor == nullptr) {
      play_blends(game(), kept(fresh, features.owner()), batch(), sink);
    } else if (std::ssize(fresh) == kept.rows()) {
      state_->tensor->blend_on(features, kept, batch(), sink);
    } else {
      state_->tensor->blend_on(features, kept(fresh, Eigen::placeholders::all), batch(), sink);
    }
  });
}

Matrix Probe::readings(const BitRows& kept, const std::vector<Reading>& wanted, bool keep) {
  Matrix result(kept.rows(), std::ssize(wanted));
  if (keep) {
    for (Index i = 0; i < result.cols(); ++i) result.col(i) = values(kept, features(), wanted[i]);
    return result;
  }
  ProbeFamily& family = *state_->family;
  const auto put = [&](Index row, const Readings& read) {
    for (Index i = 0; i < result.cols(); ++i) result(row, i) = read.at(family.readout->position_of(wanted[i]));
  };
  const std::vector<std::uint64_t> keys = state_->keys_of(kept, features());
  std::vector<Index> fresh;
  for (Index row = 0; row < kept.rows(); ++row) {
    if (state_->pool.has(keys[row])) {
      put(row, state_->pool.at(keys[row]));
    } else {
      fresh.push_back(row);
    }
  }
  if (fresh.size() > 1) check_batching(*this);
  for (const Reading reading : wanted) family.admit(reading);
  const std::vector<Readings> found =
      run_or_replay(*this, keys, fresh, [&](const std::vector<Index>& rows, const OutputSink& sink) {
        play_masks(game(), kept.select(rows), batch(), sink);
      });
  for (std::size_t i = 0; i < fresh.size(); ++i) put(fresh[i], found[i]);
  return result;
}

}  // namespace incompat
