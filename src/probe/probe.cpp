#include "incompat/probe/probe.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "games/removal.hpp"
#include "inputs/geometry.hpp"
#include "probe/region.hpp"
#include "probe/state.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

/// Two answers to one input that are further apart than this share differ by more than rounding.
constexpr double kSteadyWithin = 1e-4;

/// A CPU is quickest while a batch's activations stay in its cache, and a GPU wants more at once.
Index batch_for(const ProbeOptions& options, const ModelInfo& info, Index entries) {
  const Index chosen = info.device == "cpu" ? std::clamp<Index>(1'300'000 / entries, 1, info.batch.value_or(128))
                                            : std::clamp<Index>(20'000'000 / entries, 1, 1024);
  const Index batch = options.batch.value_or(chosen);
  require(batch > 0, "the batch size is {}. It must be at least 1.", batch);
  return std::min(batch, std::max<Index>(1, limits::kArrayElements / entries));
}

/// Masks on groups of a list's features, as masks on those features.
BitRows ungrouped(const BitRows& kept, const Features& groups) {
  BitRows result(kept.rows(), std::ssize(groups.owner()));
  for (Index row = 0; row < result.rows(); ++row) {
    for (Index feature = 0; feature < result.columns(); ++feature) {
      if (kept(row, groups.owner()[feature])) result.set(row, feature);
    }
  }
  return result;
}

}  // namespace

std::vector<std::uint64_t> detail::keys_of(const BitRows& kept, const std::vector<Index>& active,
                                           std::uint64_t of_features) {
  BitRows matters(1, kept.columns());
  for (const Index feature : active) matters.set(0, feature);
  std::vector<std::uint64_t> keys(kept.rows(), of_features);
  for (Index row = 0; row < kept.rows(); ++row) {
    for (Index w = 0; w < kept.words_per_row(); ++w) {
      keys[row] = combine(keys[row], kept.words(row)[w] & matters.words(0)[w]);
    }
  }
  return keys;
}

Readings Probe::Shared::read(const Outputs& outputs, Index row) {
  const Readings readings = readout->read(outputs, row);
  gauge.add(*readout, outputs, row, readings);
  if (readout->is_cut_off(readings)) {
    notice({Severity::kWarning,
            phrase("The model gives probabilities of 0 or 1, whose logarithms are cut off at that of {}. "
                   "Those may outweigh the rest; [[output=probability]] has no such limit.",
                   Readout::kLeastProbability)
                .text(options.spelling)});
  }
  return readings;
}

std::vector<Readings> Probe::Shared::read_masks(Index masks, Index rows_per_mask,
                                                const std::function<void(const OutputSink&)>& play, Counted counted) {
  std::vector<Readings> means(masks);
  const Index total = masks * rows_per_mask;
  Index done = 0;
  const auto take = [&](const Outputs& outputs) {
    const Index rows = outputs.values.rows();
    if (rows > total - done) require_rows(rows, std::min(batch, total - done));
    for (Index row = 0; row < rows; ++row, ++done) {
      const Readings one = counted == Counted::kYes ? read(outputs, row) : readout->read(outputs, row);
      // A running mean, which is exact where all rows agree.
      const auto [mask, turn] = std::ldiv(done, rows_per_mask);
      Readings& mean = means[mask];
      for (std::size_t i = 0; i < mean.size(); ++i)
        mean.at(i) += (one.at(i) - mean.at(i)) / static_cast<double>(turn + 1);
    }
    if (counted == Counted::kYes) worked(rows, false, rows_per_mask);
  };
  if (masks > 0) play(take);
  require_rows(done, total);
  return means;
}

Probe::Probe(std::shared_ptr<Shared> shared, std::shared_ptr<AtInput> here)
    : shared_(std::move(shared)), here_(std::move(here)) {}

Probe::Probe(Model& model, Input input, const ProbeOptions& options)
    : Probe(baseline_game(model, std::move(input), Removal::parse(options)), options) {}

Probe::Probe(std::shared_ptr<Game> game, const ProbeOptions& options) {
  require(game != nullptr, "a probe needs a game. Make one with std::make_shared.");
  here_ = std::make_shared<AtInput>(std::move(game));
  shared_ = std::make_shared<Shared>(Shared{.options = options,
                                            .batch = batch_for(options, model(), std::ssize(features().owner())),
                                            .key = hash_bytes(here_->game->identity(), options.seed)});
  require(here_->game->rows_per_mask() > 0, "the game gives no row of outputs for a mask. It needs at least 1.");
  for (const std::string& text : input().notices) notice(text);
  for (const std::string& text : input().warnings) notice(text, Severity::kWarning);
  if (options.region) shared_->region = shares_in(*this, *options.region);
  read_both_ends();
}

/// The outputs with everything kept, and with nothing, settle what is explained.
void Probe::read_both_ends() {
  const BitRows nothing(1, features().count());
  const BitRows everything = nothing.flipped();
  const Index rows = game().rows_per_mask();
  const auto batches_at = [&](const BitRows& mask) {
    std::vector<Outputs> batches;
    if (rows == 1) batches.push_back(game().play(mask));
    if (rows > 1) game().play_batches(mask, batch(), [&](const Outputs& outputs) { batches.push_back(outputs); });
    const Index first = batches.empty() ? 0 : batches[0].values.rows();
    if (rows == 1 || first == 0) require_rows(first, rows);
    shared_->worked(rows, false, rows);
    return batches;
  };
  const std::vector<Outputs> at_input = batches_at(everything);
  const Rows again = batches_at(everything)[0].values;
  const std::vector<Outputs> at_baseline = batches_at(nothing);
  shared_->readout = std::make_shared<const Readout>(model(), options(), at_input[0], at_baseline[0]);
  // Only now, since a model may learn what it is from its first pass.
  for (const Notice& note : model().notices) shared_->notice(note);
  for (const Notice& note : shared_->readout->notices()) shared_->notice(note);
  show_guess(Reading::kChosen);

  const Rows& first = at_input[0].values;
  if (again.cols() != first.cols() || again.rows() != first.rows() ||
      (again - first).norm() > kSteadyWithin * first.norm()) {
    shared_->is_steady = false;
    notice(
        "the model gives two answers for one input. Its own noise counts as infidelity; export it in evaluation mode, "
        "without dropout.",
        Severity::kWarning);
  }
  const auto keep_in_pool = [&](const BitRows& mask, const std::vector<Outputs>& batches) {
    const std::uint64_t key = keys_of(mask, active(features()), 0)[0];
    if (here_->pool.has(key)) return;  // every feature is inert
    for (const Outputs& outputs : batches) {
      for (Index row = 0; row < outputs.values.rows(); ++row) shared_->read(outputs, row);  // for the gauge
    }
    const auto repeat = [&](const OutputSink& sink) {
      for (const Outputs& outputs : batches) sink(outputs);
    };
    here_->pool.add(key, shared_->read_masks(1, rows, repeat, Shared::Counted::kNo)[0]);
    here_->pool.list(mask.words(0));
  };
  keep_in_pool(nothing, at_baseline);
  keep_in_pool(everything, at_input);
}

/// What the outputs were taken for changes no number until a probability is used.
void Probe::show_guess(Reading reading) {
  const Readout& readout = *shared_->readout;
  if (readout.position_of(reading) > 0 && !readout.guess().empty()) notice(readout.guess(), Severity::kWarning);
}

Game& Probe::game() const { return *here_->game; }
const ModelInfo& Probe::model() const { return game().model(); }
const Input& Probe::input() const { return here_->input(); }
const Features& Probe::features() const { return here_->features(); }
const Target& Probe::target() const { return shared_->readout->target(); }
Index Probe::classes() const { return shared_->readout->classes(); }
const ProbeOptions& Probe::options() const { return shared_->options; }
const Vector& Probe::region() const { return shared_->region; }
Index Probe::batch() const { return shared_->batch; }
Index Probe::forward_passes() const { return shared_->forward_passes; }
Index Probe::gradient_passes() const { return shared_->gradient_passes; }
bool Probe::is_steady() const { return shared_->is_steady; }
std::uint64_t Probe::stream(std::string_view name) const { return hash_bytes(name, shared_->key); }
BitRows Probe::masks_run() const { return here_->pool.masks(); }

const std::vector<Notice>& Probe::notes() const {
  for (const Notice& note : model().notices) shared_->notice(note);  // it gains one when it drops a rewrite
  return shared_->notes;
}

const std::vector<std::string>& Probe::notices() const {
  static_cast<void>(notes());
  return shared_->lines;
}

Abilities Probe::abilities() const {
  if (here_->tensor == nullptr) return {.blending = game().can_blend()};
  Abilities result = abilities_of(model(), options());
  result.blending = result.noise = game().can_blend();
  result.gradients = result.gradients && !here_->tensor->has_missing_values();
  result.image = Geometry(input()).is_image;
  return result;
}

void Probe::notice(const std::string& text, Severity severity) { shared_->notice({severity, text}); }

std::vector<Index> Probe::active(const Features& features) const {
  Vector live;
  if (here_->is_own(features)) {
    live = here_->liveness();
  } else {
    live = features.sum(here_->tensor != nullptr ? here_->tensor->live_entries() : here_->liveness());
  }
  std::vector<Index> result;
  for (Index i = 0; i < live.size(); ++i) {
    if (live[i] != 0) result.push_back(i);
  }
  return result;
}

/// Reads each key from the pool, after `play` has run the rows whose keys are not in it.
template <class Play>
Vector Probe::pooled(const std::vector<std::uint64_t>& keys, Reading reading, const Play& play) {
  MaskPool& pool = here_->pool;
  std::vector<Index> fresh;
  std::unordered_set<std::uint64_t> queued;
  for (Index i = 0; i < std::ssize(keys); ++i) {
    if (!pool.has(keys[i]) && queued.insert(keys[i]).second) fresh.push_back(i);
  }
  if (fresh.size() > 1) check_batching();
  show_guess(reading);
  const auto found = shared_->read_masks(std::ssize(fresh), game().rows_per_mask(),
                                         [&](const OutputSink& sink) { play(fresh, sink); });
  for (std::size_t i = 0; i < fresh.size(); ++i) pool.add(keys[fresh[i]], found[i]);
  Vector result(std::ssize(keys));
  for (Index i = 0; i < result.size(); ++i) result[i] = pool.at(keys[i]).at(shared_->readout->position_of(reading));
  shared_->watch(result, reading);
  return result;
}

Vector Probe::values(const BitRows& kept, const Features& features, Reading reading) {
  const std::uint64_t start = here_->key_of(features, kept.columns());
  const auto play = [&](const std::vector<Index>& fresh, const OutputSink& sink) {
    const BitRows masks = kept.select(fresh);
    if (here_->is_own(features)) {
      game().play_batches(masks, batch(), sink);
      for (Index row = 0; row < masks.rows(); ++row) here_->pool.list(masks.words(row));
    } else if (here_->tensor != nullptr) {
      here_->tensor->play_on(features, masks, batch(), sink);
    } else {
      game().play_batches(ungrouped(masks, features), batch(), sink);
    }
  };
  return pooled(keys_of(kept, active(features), start), reading, play);
}

Vector Probe::values(const Rows& kept, const Features& features, Reading reading) {
  // Complemented, so that no blend shares a key with a mask of bits.
  std::vector<std::uint64_t> keys(kept.rows(), ~here_->key_of(features, kept.cols()));
  for (Index row = 0; row < kept.rows(); ++row) keys[row] = hash_bytes(bytes_of(&kept(row, 0), kept.cols()), keys[row]);
  return pooled(keys, reading, [&](const std::vector<Index>& fresh, const OutputSink& sink) {
    if (here_->tensor != nullptr) {
      here_->tensor->blend_on(features, kept(fresh, Eigen::placeholders::all), batch(), sink);
    } else {
      game().blend_batches(kept(fresh, features.owner()), batch(), sink);
    }
  });
}

Matrix Probe::readings(const BitRows& kept, const std::vector<Reading>& wanted, bool keep) {
  Matrix result(kept.rows(), std::ssize(wanted));
  if (keep) {
    for (Index i = 0; i < result.cols(); ++i) result.col(i) = values(kept, features(), wanted[i]);
    return result;
  }
  const auto put = [&](Index row, const Readings& read) {
    for (Index i = 0; i < result.cols(); ++i) result(row, i) = read.at(shared_->readout->position_of(wanted[i]));
  };
  const std::vector<std::uint64_t> keys = keys_of(kept, active(features()), here_->key_of(features(), kept.columns()));
  std::vector<Index> fresh;
  for (Index row = 0; row < kept.rows(); ++row) {
    if (here_->pool.has(keys[row])) {
      put(row, here_->pool.at(keys[row]));
    } else {
      fresh.push_back(row);
    }
  }
  if (fresh.size() > 1) check_batching();
  for (const Reading reading : wanted) show_guess(reading);
  const auto play = [&](const OutputSink& sink) { game().play_batches(kept.select(fresh), batch(), sink); };
  const std::vector<Readings> found = shared_->read_masks(std::ssize(fresh), game().rows_per_mask(), play);
  for (std::size_t i = 0; i < fresh.size(); ++i) put(fresh[i], found[i]);
  return result;
}

Matrix Probe::replay(const BitRows& kept) const {
  static_cast<void>(here_->key_of(features(), kept.columns()));
  const auto play = [&](const OutputSink& sink) { game().play_batches(kept, batch(), sink); };
  const auto found = shared_->read_masks(kept.rows(), game().rows_per_mask(), play, Shared::Counted::kNo);
  Matrix result(kept.rows(), 2);
  for (Index row = 0; row < result.rows(); ++row) result.row(row) << found[row][0], found[row][1];
  return result;
}

void Probe::settle_rounding() const {
  if (!game().can_blend() || !shared_->gauge.wants_blends(model())) return;
  std::vector<double> along_line;
  try {
    const Rows blends = blends_on_a_line(features().count());
    const auto play = [&](const OutputSink& sink) { game().blend_batches(blends, batch(), sink); };
    for (const Readings& one : shared_->read_masks(blends.rows(), game().rows_per_mask(), play))
      along_line.push_back(one[0]);
  } catch (const InvalidInput&) {
    // A model of whole numbers, such as token ids, may refuse a blend. Nobody asked for one, so that is no error.
    along_line.clear();
  }
  shared_->gauge.tried_blends(along_line);
}

double Probe::rounding(Reading reading) const {
  if (reading == Reading::kIsPredicted) return 0;
  settle_rounding();
  return shared_->gauge.largest_error(model(), *shared_->readout, reading);
}

double Probe::rounding_in(const Vector& values) const {
  if (values.size() == 0) return 0;
  settle_rounding();
  return shared_->gauge.errors_in(model(), *shared_->readout, Reading::kChosen, values).stableNorm() /
         std::sqrt(static_cast<double>(values.size()));
}

double Probe::rounding_during(const std::function<void()>& work) {
  auto outer = std::exchange(shared_->watched, std::vector<double>{});
  try {
    work();
  } catch (...) {
    shared_->watched = std::move(outer);
    throw;
  }
  const auto read = std::exchange(shared_->watched, std::move(outer)).value_or(std::vector<double>{});
  const Vector values = Eigen::Map<const Vector>(read.data(), std::ssize(read));
  shared_->watch(values, Reading::kChosen);
  return rounding_in(values);
}

double Probe::value() { return values(BitRows(1, features().count()).flipped(), features())[0]; }

double Probe::base_value() { return values(BitRows(1, features().count()), features())[0]; }

}  // namespace incompat
