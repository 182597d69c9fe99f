/// The optional ability of a game to show the real numbers behind its features, which are called its entries: an
/// image's pixels, a sentence's embeddings, or a row's numeric columns. Gradients, noise, other baselines, other
/// features and randomised models all need them.
#pragma once

#include "incompat/probe/features.hpp"
#include "incompat/probe/game.hpp"
#include "model/model_at_input.hpp"

namespace incompat::detail {

/// The values that removed entries take. A game has many copies at noisy inputs, so they all share one of these.
struct Replacement {
  std::shared_ptr<const Rows> rows;
  Vector mean;
  bool has_missing = false;
  std::shared_ptr<const ExplainedInput> explained;  ///< the input without noise
};

/// A removed feature's entries take a baseline's values, or those of each background row in turn. Another kind of
/// removal derives from this class, and overrides `play`, `play_on` and `rebuilt`.
class TensorGame : public Game {
 public:
  struct Parts {
    Model* model;
    Input input;
    std::shared_ptr<const Features> features;
    std::shared_ptr<const Replacement> replacement;
  };

  explicit TensorGame(Parts parts);

  [[nodiscard]] const Parts& parts() const { return parts_; }

  /// The model as a function of the entries.
  [[nodiscard]] ModelAtInput runner() const { return {*parts_.model, parts_.replacement->explained}; }

  /// The entries, and the feature to which each belongs.
  [[nodiscard]] const Input& input() const { return parts_.input; }
  [[nodiscard]] const Features& partition() const { return *parts_.features; }

  /// The rows whose values removed entries take in turn, and the mean of those rows.
  [[nodiscard]] const Rows& background() const { return *parts_.replacement->rows; }
  [[nodiscard]] const Vector& baseline() const { return parts_.replacement->mean; }

  /// Each entry's mean distance from the background, which is 0 only if it equals every row. Two codes are 1 apart.
  [[nodiscard]] const Vector& distances() const { return distances_; }

  /// A vector that is not 0 at each entry that removal may change.
  [[nodiscard]] virtual const Vector& live_entries() const { return distances_; }

  /// Whether removed entries take the background's values, so that a blend with it leads to the masked input.
  [[nodiscard]] virtual bool removes_to_background() const { return true; }

  [[nodiscard]] bool has_missing_values() const { return has_missing_; }

  const ModelInfo& model() const override { return parts_.model->info(); }
  Index features() const override { return partition().count(); }
  Index rows_per_mask() const override { return background().rows(); }
  bool can_blend() const override { return std::ssize(input().discrete) < input().values.size(); }
  std::string identity() const override;
  std::vector<std::string> feature_names() const override;
  std::vector<Index> inert_features() const override;
  Outputs play(const BitRows& kept) override;
  void play_batches(const BitRows& kept, Index batch, const OutputSink& sink) override;
  void blend_batches(const Rows& kept, Index batch, const OutputSink& sink) override;

  /// These do what `play_batches` and `blend_batches` do, for any partition of the entries.
  virtual void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink);
  void blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink);

  /// Returns a game with the same kind of removal on other parts.
  [[nodiscard]] virtual std::shared_ptr<TensorGame> rebuilt(Parts parts) const;

  /// These give the same game at other entries, on other features, and with another model.
  [[nodiscard]] std::shared_ptr<TensorGame> moved_to(Vector values) const;
  [[nodiscard]] std::shared_ptr<TensorGame> regrouped(Features features) const;
  [[nodiscard]] std::shared_ptr<TensorGame> on_model(Model& model) const;

 private:
  /// Whether a masked input is plain arithmetic on one baseline, which a runtime can do on its own device.
  [[nodiscard]] bool is_plain() const { return rows_per_mask() == 1 && input().discrete.empty() && !has_missing_; }

  template <class Masks>
  void expand_on_host(const Features& features, const Masks& kept, Index batch, const OutputSink& sink);

  Parts parts_;
  Eigen::ArrayX<bool> is_code_;
  bool has_missing_;
  Vector distances_;
};

/// Gives the ability to a game that plays its own masks, as by deleting words. `entries` is the same game as a function
/// of real numbers: it has the same features and background, and agrees with `game` on every mask. Masks on those
/// features go to `game`, and everything else to `entries`, which also gives the identity and the model's description.
[[nodiscard]] std::shared_ptr<TensorGame> with_entries(std::shared_ptr<Game> game, std::shared_ptr<TensorGame> entries);

/// Returns null for a game that has no entries.
[[nodiscard]] inline TensorGame* tensor_of(Game& game) { return dynamic_cast<TensorGame*>(&game); }

/// These call a game's `play`, `play_batches` and `blend_batches` on a thread that it allows. A user's own game runs on
/// the calling thread, whereas one with entries sends only its model's calls there.
[[nodiscard]] Outputs play_once(Game& game, const BitRows& kept);
void play_masks(Game& game, const BitRows& kept, Index batch, const OutputSink& sink);
void play_blends(Game& game, const Rows& kept, Index batch, const OutputSink& sink);

}  // namespace incompat::detail
