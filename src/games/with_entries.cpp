// A game that plays its own masks, joined to the real numbers behind its features.
#include "games/tensor_game.hpp"
#include "support/require.hpp"

namespace incompat::detail {
namespace {

class GameWithEntries final : public TensorGame {
 public:
  GameWithEntries(std::shared_ptr<Game> game, std::shared_ptr<TensorGame> entries)
      : TensorGame(entries->parts()), game_(std::move(game)), entries_(std::move(entries)) {}

  Outputs play(const BitRows& kept) override { return game_->play(kept); }
  void play_batches(const BitRows& kept, Index batch, const OutputSink& sink) override {
    game_->play_batches(kept, batch, sink);
  }

  const Vector& live_entries() const override { return entries_->live_entries(); }
  std::shared_ptr<TensorGame> rebuilt(Parts parts) const override { return entries_->rebuilt(std::move(parts)); }
  void play_on(const Features& features, const BitRows& kept, Index batch, const OutputSink& sink) override {
    entries_->play_on(features, kept, batch, sink);
  }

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
