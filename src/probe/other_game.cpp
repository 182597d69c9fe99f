#include "probe/other_game.hpp"

#include "probe/state.hpp"

namespace incompat::detail {

Probe probe_on_game(const Probe& probe, std::shared_ptr<Game> game) {
  return probe_in(probe.state().family, std::move(game));
}

}  // namespace incompat::detail
