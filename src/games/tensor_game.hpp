/// The optional ability of a game to show the real numbers behind its features, which are called its entries: an
/// image's pixels, a sentence's embeddings, or a row's numeric columns. Gradients, noise, other baselines, other
/// features and randomised models all need them.
#pragma once

#include "incompat/probe/features.hpp"
#include "incompat/probe/game.hpp"

namespace incompat::detail {

class TensorGame : public Game {
 public:
  /// The model as a function of the entries.
  [[nodiscard]] virtual Model& runner() const = 0;

  /// The entries, and the feature to which each belongs.
  [[nodiscard]] virtual const Input& input() const = 0;
  [[nodiscard]] virtual const Features& partition() const = 0;

  /// The rows whose values removed entries take in turn, and the mean of those rows.
  [[nodiscard]] virtual const Rows& background() const = 0;
  [[nodiscard]] virtual const Vector& baseline() const = 0;

  /// Each entry's mean distance from the background, which is 0 only if it equals every row. Two codes are 1 apart.
  [[nodiscard]] virtual const Vector& distances() const = 0;

  /// A vector that is not 0 at each entry that removal may change.
  [[nodiscard]] virtual Vector live_entries() const { return distances(); }

  [[nodiscard]] virtual bool has_missing_values() const = 0;

  /// These do what `play_batches` and `blend_batches` do, for any partition of the entries.
  virtual void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) = 0;
  virtual void blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink) = 0;

  /// These give the same game at other entries, on other features, and with another model.
  [[nodiscard]] virtual std::shared_ptr<TensorGame> moved_to(Vector values) const = 0;
  [[nodiscard]] virtual std::shared_ptr<TensorGame> regrouped(Features features) const = 0;
  [[nodiscard]] virtual std::shared_ptr<TensorGame> on_model(Model& model) const = 0;
};

/// Gives the ability to a game that plays its own masks, as by deleting words. `entries` is the same game as a function
/// of real numbers: it has the same features and background, and agrees with `game` on every mask. Masks on those
/// features go to `game`, and everything else to `entries`, which also gives the identity and the model's description.
[[nodiscard]] std::shared_ptr<TensorGame> with_entries(std::shared_ptr<Game> game, std::shared_ptr<TensorGame> entries);

/// Returns null for a game that has no entries.
[[nodiscard]] inline TensorGame* tensor_of(Game& game) { return dynamic_cast<TensorGame*>(&game); }

}  // namespace incompat::detail
