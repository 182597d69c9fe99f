// A game that plays its own masks, joined to the real numbers behind its features.
#include "games/tensor_game.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

class GameWithEntries final : public TensorGame {
 public:
  GameWithEntries(std::shared_ptr<Game> game, std::shared_ptr<TensorGame> entries)
      : game_(std::move(game)), entries_(std::move(entries)) {}

  Outputs play(const BitRows& kept) override { return game_->play(kept); }
  void play_batches(const BitRows& kept, Index batch, const OutputSink& sink) override {
    game_->play_batches(kept, batch, sink);
  }

  Index features() const override { return entries_->features(); }
  std::string identity() const override { return entries_->identity(); }
  Index rows_per_mask() const override { return entries_->rows_per_mask(); }
  std::vector<std::string> feature_names() const override { return entries_->feature_names(); }
  std::vector<Index> inert_features() const override { return entries_->inert_features(); }
  const ModelInfo& model() const override { return entries_->model(); }
  Model& runner() const override { return entries_->runner(); }
  const Input& input() const override { return entries_->input(); }
  const Features& partition() const override { return entries_->partition(); }
  const Rows& background() const override { return entries_->background(); }
  const Vector& baseline() const override { return entries_->baseline(); }
  const Vector& distances() const override { return entries_->distances(); }
  bool has_missing_values() const override { return entries_->has_missing_values(); }
  bool can_blend() const override { return entries_->can_blend(); }

  void blend_batches(const Rows& kept, Index batch, const OutputSink& sink) override {
    entries_->blend_batches(kept, batch, sink);
  }
  void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) override {
    entries_->play_on(features, kept, batch, sink);
  }
  void blend_on(const Features& features, const Rows& kept, Index batch, const OutputSink& sink) override {
    entries_->blend_on(features, kept, batch, sink);
  }

  std::shared_ptr<TensorGame> moved_to(Vector values) const override { return entries_->moved_to(std::move(values)); }
  std::shared_ptr<TensorGame> regrouped(Features features) const override {
    return entries_->regrouped(std::move(features));
  }
  std::shared_ptr<TensorGame> on_model(Model& model) const override { return entries_->on_model(model); }

 private:
  std::shared_ptr<Game> game_;
  std::shared_ptr<TensorGame> entries_;
};

}  // namespace

std::shared_ptr<TensorGame> with_entries(std::shared_ptr<Game> game, std::shared_ptr<TensorGame> entries) {
  require(game->features() == entries->features() && game->rows_per_mask() == entries->rows_per_mask(),
          "the game and its entries differ in their features or their background. Give both the same.");
  return std::make_shared<GameWithEntries>(std::move(game), std::move(entries));
}

}  // namespace incompat::detail
