/// What a probe holds. Its methods are in probe.cpp, and those that need a tensor in tensor.cpp and kin.cpp.
#pragma once

#include <algorithm>
#include <any>

#include "games/tensor_game.hpp"
#include "probe/readout.hpp"
#include "probe/rounding.hpp"
#include "probe/work.hpp"
#include "support/hash.hpp"
#include "support/interrupt.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace incompat {
namespace detail {

inline void require_rows(Index returned, Index given) {
  require(returned == given,
          "the model returned {} rows for {} inputs. It must keep the batch axis; if it takes one input at a time, "
          "pass [[batch=1]].",
          returned, given);
}

/// Masks that differ only on inert features give the same input, and so get the same key.
[[nodiscard]] std::vector<std::uint64_t> keys_of(const BitRows& kept, const std::vector<Index>& active,
                                                 std::uint64_t of_features);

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

}  // namespace detail

struct Probe::Shared {
  ProbeOptions options;
  Index batch;
  std::uint64_t key;
  std::shared_ptr<const detail::Readout> readout{};
  Index gradient_batch = std::numeric_limits<Index>::max();
  bool is_steady = true;
  bool has_checked_batching = false;
  std::vector<Notice> notes{};
  std::vector<std::string> lines{};
  Index forward_passes = 0;
  Index gradient_passes = 0;
  detail::RoundingGauge gauge{};
  std::optional<std::vector<double>> watched{};  ///< the values read during `rounding_during`
  Vector region{};

  /// For a probe on another model or target: the one that counts its passes.
  std::shared_ptr<Shared> origin{};

  void notice(const Notice& note) {
    if (std::ranges::find(notes, note) != notes.end()) return;
    notes.push_back(note);
    lines.push_back(note.line());
  }

  detail::Readings read(const Outputs& outputs, Index row);

  /// Whether the rows count as passes and inform the gauge. Those of a check do neither.
  enum class Counted : bool { kNo, kYes };

  /// What is read from each of `masks` masks, whose outputs `play` gives to a sink: the mean over each one's rows.
  std::vector<detail::Readings> read_masks(Index masks, Index rows_per_mask,
                                           const std::function<void(const OutputSink&)>& play,
                                           Counted counted = Counted::kYes);

  void watch(const Vector& values, Reading reading) {
    if (!watched || readout->position_of(reading) != readout->position_of(Reading::kChosen)) return;
    watched->insert(watched->end(), values.begin(), values.end());
  }

  /// Work is planned in masks, so a mask's several rows share one unit of it.
  void worked(Index passes, bool with_gradient, Index rows_per_mask = 1) {
    detail::allow_interrupt();
    Shared& counter = origin ? *origin : *this;
    counter.forward_passes += passes;
    counter.gradient_passes += with_gradient ? passes : 0;
    const double work = static_cast<double>(passes) * (with_gradient ? detail::kGradientWork : 1);
    if (counter.options.on_work) counter.options.on_work(work / static_cast<double>(rows_per_mask));
  }
};

struct Probe::AtInput {
  explicit AtInput(std::shared_ptr<Game> given)
      : game(std::move(given)), tensor(detail::tensor_of(*game)), pool(game->features()) {
    if (tensor == nullptr) list = std::make_unique<detail::FeatureList>(*game);
  }

  [[nodiscard]] const Input& input() const { return tensor != nullptr ? tensor->input() : list->input; }
  [[nodiscard]] const Features& features() const { return tensor != nullptr ? tensor->partition() : list->features; }

  [[nodiscard]] detail::TensorGame& required_tensor() const {
    if (tensor == nullptr)
      detail::refuse("the game has no tensor of entries. Use what only removes features, as occlusion does.");
    return *tensor;
  }

  /// 1 for each of the game's own features that is not inert.
  [[nodiscard]] Vector liveness() const {
    Vector live = Vector::Ones(game->features());
    for (const Index feature : game->inert_features()) {
      detail::require(feature >= 0 && feature < live.size(),
                      "the game calls feature {} inert, and has {}. Number them from 0.", feature, live.size());
      live[feature] = 0;
    }
    return live;
  }

  [[nodiscard]] bool is_own(const Features& other) const {
    return &other == &features() || other.owner() == features().owner();
  }

  /// The start of the keys of masks on these features.
  [[nodiscard]] std::uint64_t key_of(const Features& other, Index mask_width) const {
    detail::require(mask_width == other.count() && other.owner().size() == features().owner().size(),
                    "masks of {} features do not fit this input's {}.", mask_width, other.count());
    return is_own(other) ? 0 : detail::hash_bytes(detail::bytes_of(other.owner().data(), other.owner().size()));
  }

  std::shared_ptr<Game> game;
  detail::TensorGame* tensor;
  std::unique_ptr<detail::FeatureList> list;
  detail::MaskPool pool;
  Vector gradient;
  std::map<std::string, std::any> remembered;
};

}  // namespace incompat
