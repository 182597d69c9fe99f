#pragma once

#include "incompat/probe/features.hpp"
#include "incompat/probe/game.hpp"

namespace incompat::detail {

/// A game whose input is a tensor that a Model takes. That gives it noise, gradients, and features other than its own.
class TensorGame : public Game {
 public:
  [[nodiscard]] virtual Model& runner() const = 0;
  [[nodiscard]] virtual const Input& input() const = 0;
  [[nodiscard]] virtual const Features& partition() const = 0;

  /// What removed entries take, one row for each turn; and the mean of those rows.
  [[nodiscard]] virtual const Rows& background() const = 0;
  [[nodiscard]] virtual const Vector& baseline() const = 0;

  /// Each entry's mean distance from the background, which is 0 only if it equals every row. Two codes are 1 apart.
  [[nodiscard]] virtual const Vector& distances() const = 0;

  /// Not 0 for each entry that removal may change.
  [[nodiscard]] virtual Vector live_entries() const { return distances(); }

  [[nodiscard]] virtual bool has_missing_values() const = 0;

  /// As `play_batches` and `blend_batches`, for any features of the input.
  virtual void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) = 0;
  virtual void blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink) = 0;

  /// The same game at other values, on other features, or with another model.
  [[nodiscard]] virtual std::shared_ptr<TensorGame> moved_to(Vector values) const = 0;
  [[nodiscard]] virtual std::shared_ptr<TensorGame> regrouped(Features features) const = 0;
  [[nodiscard]] virtual std::shared_ptr<TensorGame> on_model(Model& model) const = 0;
};

/// Null for a game that has no tensor.
[[nodiscard]] inline TensorGame* tensor_of(Game& game) { return dynamic_cast<TensorGame*>(&game); }

}  // namespace incompat::detail
