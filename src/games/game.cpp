#include "incompat/probe/game.hpp"

#include "games/tensor_game.hpp"
#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat {
namespace {

template <class Call>
std::invoke_result_t<Call> on_thread_for(Game& game, const Call& call) {
  return detail::tensor_of(game) != nullptr ? call() : detail::on_calling_thread(call);
}

}  // namespace

Outputs detail::play_once(Game& game, const BitRows& kept) {
  return on_thread_for(game, [&] { return game.play(kept); });
}

void detail::play_masks(Game& game, const BitRows& kept, Index batch, const OutputSink& sink) {
  on_thread_for(game, [&] { game.play_batches(kept, batch, sink); });
}

void detail::play_blends(Game& game, const Rows& kept, Index batch, const OutputSink& sink) {
  on_thread_for(game, [&] { game.blend_batches(kept, batch, sink); });
}

const ModelInfo& Game::model() const {
  static const ModelInfo unknown;
  return unknown;
}

Outputs Game::blend(const Rows& /*kept*/) {
  detail::refuse("the game cannot keep a feature in part. Use masks of zeros and ones.");
}

void Game::play_batches(const BitRows& kept, Index batch, const OutputSink& sink) {
  for (Index first = 0; first < kept.rows(); first += batch) {
    sink(play(kept.select(detail::indices_between(first, std::min(first + batch, kept.rows())))));
  }
}

void Game::blend_batches(const Rows& kept, Index batch, const OutputSink& sink) {
  for (Index first = 0; first < kept.rows(); first += batch) {
    sink(blend(kept.middleRows(first, std::min(batch, kept.rows() - first))));
  }
}

}  // namespace incompat
