#include "incompat/probe/probe.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "inputs/geometry.hpp"
#include "probe/mask_pool.hpp"
#include "probe/readout.hpp"
#include "probe/removal.hpp"
#include "probe/rounding.hpp"
#include "probe/tensor_game.hpp"
#include "probe/work.hpp"
#include "support/hash.hpp"
#include "support/interrupt.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat {

using namespace detail;  // NOLINT(google-build-using-namespace): this file is part of it

namespace {

/// Two answers to one input that are further apart than this share differ by more than rounding.
constexpr double kSteadyWithin = 1e-4;

/// A CPU is quickest while a batch's activations stay in its cache, and a GPU wants more at once.
Index batch_for(const ProbeOptions& options, const ModelInfo& info, Index entries) {
  const Index chosen = info.device == "cpu" ? std::clamp<Index>(1'300'000 / entries, 1, 128)
                                            : std::clamp<Index>(20'000'000 / entries, 1, 1024);
  const Index batch = options.batch.value_or(chosen);
  require(batch > 0, "the batch size is {}. It must be at least 1.", batch);
  return std::min(batch, std::max<Index>(1, limits::kArrayElements / entries));
}

void require_rows(Index returned, Index given) {
  require(returned == given,
          "the model returned {} rows for {} inputs. It must keep the batch axis; if it takes one input at a time, "
          "pass [[batch=1]].",
          returned, given);
}

std::uint64_t hash_of(const Features& features) {
  return hash_bytes(bytes_of(features.owner().data(), features.owner().size()));
}

/// A game without a tensor is a list of features. They are its entries too, so that a method may group them.
struct FeatureList {
  explicit FeatureList(const Game& game) : input(input_of(game)), features(Features::entries(input)) {}

  static Input input_of(const Game& game) {
    const Index count = game.features();
    require(count > 0 && count <= limits::kFeatures, "the game has {} features. It needs from 1 to {}.", count,
            limits::kFeatures);
    Input input{.shape = {count}, .layout = Layout::kPlain, .entry_names = game.feature_names()};
    require(input.entry_names.empty() || std::ssize(input.entry_names) == count,
            "the game has {} names for {} features. Give one for each.", input.entry_names.size(), count);
    return input;
  }

  Input input;
  Features features;
};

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

/// Masks that differ only on inert features give the same input, and so get the same key.
std::vector<std::uint64_t> keys_of(const BitRows& kept, const std::vector<Index>& active, std::uint64_t of_features) {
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

}  // namespace

struct Probe::Shared {
  ProbeOptions options;
  Index batch;
  std::uint64_t key;
  std::unique_ptr<Readout> readout{};
  bool is_steady = true;
  std::vector<Notice> notes{};
  std::vector<std::string> lines{};
  Index forward_passes = 0;
  Index gradient_passes = 0;
  RoundingGauge gauge{};
  std::optional<std::vector<double>> watched{};  ///< the values read during `rounding_during`

  Readings read(const Outputs& outputs, Index row) {
    const Readings readings = readout->read(outputs, row);
    gauge.add(*readout, outputs, row, readings);
    return readings;
  }

  void watch(const Vector& values, Reading reading) {
    if (!watched || readout->position_of(reading) != readout->position_of(Reading::kChosen)) return;
    watched->insert(watched->end(), values.begin(), values.end());
  }

  void worked(Index passes, bool with_gradient) {
    allow_interrupt();
    forward_passes += passes;
    gradient_passes += with_gradient ? passes : 0;
    if (options.on_work) options.on_work(static_cast<double>(passes) * (with_gradient ? kGradientWork : 1));
  }

  Outputs counted(Outputs outputs, Index inputs) {
    require_rows(outputs.values.rows(), inputs);
    worked(inputs, false);
    return outputs;
  }
};

struct Probe::AtInput {
  explicit AtInput(std::shared_ptr<Game> given)
      : game(std::move(given)), tensor(tensor_of(*game)), pool(game->features()) {
    if (tensor == nullptr) list = std::make_unique<FeatureList>(*game);
  }

  [[nodiscard]] const Input& input() const { return tensor != nullptr ? tensor->input() : list->input; }
  [[nodiscard]] const Features& features() const { return tensor != nullptr ? tensor->partition() : list->features; }

  [[nodiscard]] TensorGame& required_tensor() const {
    if (tensor == nullptr)
      refuse("the game has no tensor of entries. Use what only removes features, as occlusion does.");
    return *tensor;
  }

  /// 1 for each of the game's own features that is not inert.
  [[nodiscard]] Vector liveness() const {
    Vector live = Vector::Ones(game->features());
    for (const Index feature : game->inert_features()) {
      require(feature >= 0 && feature < live.size(), "the game calls feature {} inert, and has {}. Number them from 0.",
              feature, live.size());
      live[feature] = 0;
    }
    return live;
  }

  [[nodiscard]] bool is_own(const Features& other) const {
    return &other == &features() || other.owner() == features().owner();
  }

  /// The start of the keys of masks on these features.
  [[nodiscard]] std::uint64_t key_of(const Features& other, Index mask_width) const {
    require(mask_width == other.count() && other.owner().size() == features().owner().size(),
            "masks of {} features do not fit this input's {}.", mask_width, other.count());
    return is_own(other) ? 0 : hash_of(other);
  }

  std::shared_ptr<Game> game;
  TensorGame* tensor;
  std::unique_ptr<FeatureList> list;
  MaskPool pool;
  Vector gradient;
};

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
  for (const std::string& text : input().notices) notice(text);
  read_both_ends();
}

/// The outputs with everything kept, and with nothing, settle what is explained.
void Probe::read_both_ends() {
  const BitRows nothing(1, features().count());
  const BitRows everything = nothing.flipped();
  const Outputs at_input = shared_->counted(game().play(everything), 1);
  const Outputs again = shared_->counted(game().play(everything), 1);
  const Outputs at_baseline = shared_->counted(game().play(nothing), 1);
  shared_->readout = std::make_unique<Readout>(model(), options(), at_input, at_baseline);
  if (!shared_->readout->notice().empty()) notice(shared_->readout->notice());

  const Rows& first = at_input.values;
  if (again.values.cols() != first.cols() || (again.values - first).norm() > kSteadyWithin * first.norm()) {
    shared_->is_steady = false;
    notice(
        "the model gives two answers for one input. Its own noise counts as infidelity; export it in evaluation mode, "
        "without dropout.",
        Severity::kWarning);
  }
  for (const auto& [mask, outputs] : {std::pair{&nothing, &at_baseline}, {&everything, &at_input}}) {
    const std::uint64_t key = keys_of(*mask, active(features()), 0)[0];
    if (here_->pool.has(key)) continue;  // every feature is inert
    here_->pool.add(key, shared_->read(*outputs, 0));
    here_->pool.list(mask->words(0));
  }
}

Game& Probe::game() const { return *here_->game; }
const ModelInfo& Probe::model() const { return game().model(); }
const Input& Probe::input() const { return here_->input(); }
const Vector& Probe::baseline() const { return here_->required_tensor().baseline(); }
const Features& Probe::features() const { return here_->features(); }
const Target& Probe::target() const { return shared_->readout->target(); }
const ProbeOptions& Probe::options() const { return shared_->options; }
Index Probe::batch() const { return shared_->batch; }
Index Probe::forward_passes() const { return shared_->forward_passes; }
Index Probe::gradient_passes() const { return shared_->gradient_passes; }
bool Probe::is_steady() const { return shared_->is_steady; }
const std::vector<Notice>& Probe::notes() const { return shared_->notes; }
const std::vector<std::string>& Probe::notices() const { return shared_->lines; }
std::uint64_t Probe::stream(std::string_view name) const { return hash_bytes(name, shared_->key); }
BitRows Probe::masks_run() const { return here_->pool.masks(); }

Abilities Probe::abilities() const {
  if (here_->tensor == nullptr) return {.blending = game().can_blend()};
  Abilities result = abilities_of(model(), options());
  result.blending = game().can_blend();
  result.image = Geometry(input()).is_image;
  return result;
}

void Probe::notice(const std::string& text, Severity severity) {
  const Notice note{severity, text};
  if (std::ranges::find(notes(), note) != notes().end()) return;
  shared_->notes.push_back(note);
  shared_->lines.push_back(note.line());
}

Probe Probe::moved_to(Vector values) const {
  return {shared_, std::make_shared<AtInput>(here_->required_tensor().moved_to(std::move(values)))};
}

std::vector<Index> Probe::active(const Features& features) const {
  Vector live;
  if (here_->is_own(features)) {
    live = here_->liveness();
  } else {
    live =
        features.sum(here_->tensor != nullptr ? Vector((input().values - baseline()).cwiseAbs()) : here_->liveness());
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
  Index done = 0;
  if (!fresh.empty()) {
    play(fresh, [&](const Outputs& outputs) {
      const Index rows = outputs.values.rows();
      if (rows > std::ssize(fresh) - done) require_rows(rows, std::min(batch(), std::ssize(fresh) - done));
      for (Index row = 0; row < rows; ++row) pool.add(keys[fresh[done++]], shared_->read(outputs, row));
      shared_->worked(rows, false);
    });
  }
  require_rows(done, std::ssize(fresh));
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

Vector Probe::values(const Rows& kept, const Features& features) {
  // Complemented, so that no blend shares a key with a mask of bits.
  std::vector<std::uint64_t> keys(kept.rows(), ~here_->key_of(features, kept.cols()));
  for (Index row = 0; row < kept.rows(); ++row) keys[row] = hash_bytes(bytes_of(&kept(row, 0), kept.cols()), keys[row]);
  return pooled(keys, Reading::kChosen, [&](const std::vector<Index>& fresh, const OutputSink& sink) {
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
  if (fresh.empty()) return result;
  Index done = 0;
  game().play_batches(kept.select(fresh), batch(), [&](const Outputs& outputs) {
    const Index rows = outputs.values.rows();
    if (rows > std::ssize(fresh) - done) require_rows(rows, std::min(batch(), std::ssize(fresh) - done));
    for (Index row = 0; row < rows; ++row) put(fresh[done++], shared_->read(outputs, row));
    shared_->worked(rows, false);
  });
  require_rows(done, std::ssize(fresh));
  return result;
}

Matrix Probe::replay(const BitRows& kept) const {
  static_cast<void>(here_->key_of(features(), kept.columns()));
  std::vector<Readings> found;
  game().play_batches(kept, batch(), [&](const Outputs& outputs) {
    for (Index row = 0; row < outputs.values.rows(); ++row) found.push_back(shared_->readout->read(outputs, row));
  });
  require_rows(std::ssize(found), kept.rows());
  Matrix result(kept.rows(), 2);
  for (Index row = 0; row < result.rows(); ++row) result.row(row) << found[row][0], found[row][1];
  return result;
}

void Probe::settle_rounding() const {
  if (!game().can_blend() || !shared_->gauge.wants_blends(model())) return;
  std::vector<double> along_line;
  try {
    game().blend_batches(blends_on_a_line(features().count()), batch(), [&](const Outputs& outputs) {
      for (Index row = 0; row < outputs.values.rows(); ++row) along_line.push_back(shared_->read(outputs, row)[0]);
      shared_->worked(outputs.values.rows(), false);
    });
  } catch (const InvalidInput&) {
    // A model of whole numbers, such as token ids, may refuse a blend. Nobody asked for one, so that is no error.
    along_line.clear();
  }
  shared_->gauge.tried_blends(along_line);
}

double Probe::rounding(Reading reading) const {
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

Vector Probe::values_at(Index count, const Fill& fill) {
  Model& runner = here_->required_tensor().runner();
  Vector result(count);
  for (Index first = 0; first < count; first += batch()) {
    Rows inputs(std::min(batch(), count - first), input().values.size());
    for (Index i = 0; i < inputs.rows(); ++i) fill(first + i, inputs.row(i));
    const Outputs outputs = shared_->counted(runner.forward(input().shape, inputs), inputs.rows());
    for (Index i = 0; i < inputs.rows(); ++i) {
      result[first + i] = shared_->read(outputs, i).at(shared_->readout->position_of(Reading::kChosen));
    }
  }
  shared_->watch(result, Reading::kChosen);
  return result;
}

void Probe::gradients_at(Index count, const Fill& fill, const std::function<void(Index, const Vector&)>& take) {
  require(has_gradients(), "the model gives no gradients. Use a black-box method, such as occlusion or hsic.");
  // A backward pass keeps every activation, so a GPU takes fewer at once.
  const Index step = model().device == "cpu" || options().batch ? batch() : std::max<Index>(1, batch() / 4);
  for (Index first = 0; first < count; first += step) {
    Rows inputs(std::min(step, count - first), input().values.size());
    for (Index i = 0; i < inputs.rows(); ++i) fill(first + i, inputs.row(i));
    const Rows gradients = here_->required_tensor().runner().gradient(input().shape, inputs, [&](const Rows& outputs) {
      require_rows(outputs.rows(), inputs.rows());
      return shared_->readout->weights(outputs);
    });
    require(gradients.rows() == inputs.rows() && gradients.cols() == inputs.cols(),
            "the model's gradient does not have the shape of its input.");
    require(gradients.allFinite(), "the model's gradient holds NaN or infinity. Check it, or use black-box methods.");
    for (Index i = 0; i < inputs.rows(); ++i) take(first + i, gradients.row(i));
    shared_->worked(inputs.rows(), true);
  }
}

const Vector& Probe::gradient() {
  if (here_->gradient.size() == 0) {
    gradients_at(
        1, [&](Index, auto row) { row = input().values; },
        [&](Index, const Vector& found) { here_->gradient = found; });
  }
  return here_->gradient;
}

LayerGradient Probe::layer_gradient(const std::string& layer) {
  LayerGradient result = here_->required_tensor().runner().layer_gradient(
      input().shape, input().values.transpose(),
      [&](const Rows& outputs) { return shared_->readout->weights(outputs); }, layer);
  require(result.values.allFinite() && result.gradient.allFinite(), "layer {} holds NaN or infinity.", result.layer);
  shared_->worked(1, true);
  return result;
}

}  // namespace incompat
