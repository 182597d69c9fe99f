#include "incompat/probe/game.hpp"

#include "support/ranks.hpp"
#include "support/require.hpp"

namespace incompat {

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
