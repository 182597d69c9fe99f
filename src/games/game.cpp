#include "incompat/probe/game.hpp"

#include <numeric>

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
    std::vector<Index> rows(std::min(batch, kept.rows() - first));
    std::iota(rows.begin(), rows.end(), first);
    sink(play(kept.select(rows)));
  }
}

void Game::blend_batches(const Rows& kept, Index batch, const OutputSink& sink) {
  for (Index first = 0; first < kept.rows(); first += batch) {
    sink(blend(kept.middleRows(first, std::min(batch, kept.rows() - first))));
  }
}

}  // namespace incompat
