#include "probe/rounding.hpp"

#include <utility>

#include "probe/state.hpp"

namespace incompat {
namespace detail {
namespace {

/// The probe's gauge. If the outputs so far are too few or too short to show their rounding, it first runs blends.
const RoundingGauge& settled_gauge(const Probe& probe) {
  ProbeFamily& family = *probe.state().family;
  Game& game = probe.game();
  if (!game.can_blend() || !family.gauge.wants_blends(probe.model())) return family.gauge;
  std::vector<double> along_line;
  try {
    const Rows blends = blends_on_a_line(probe.features().count());
    const auto play = [&](const OutputSink& sink) { play_blends(game, blends, probe.batch(), sink); };
    for (const Readings& one : family.read_masks(blends.rows(), game.rows_per_mask(), play))
      along_line.push_back(one[0]);
  } catch (const InvalidInput&) {
    // A model of whole numbers, such as token ids, may refuse a blend. Nobody asked for one, so that is no error.
    along_line.clear();
  }
  family.gauge.tried_blends(along_line);
  return family.gauge;
}

}  // namespace

double rounding_in(const Probe& probe, const Vector& values) {
  if (values.size() == 0) return 0;
  const RoundingGauge& gauge = settled_gauge(probe);
  const Vector errors = gauge.errors_in(probe.model(), *probe.state().family->readout, Reading::kChosen, values);
  return errors.stableNorm() / std::sqrt(static_cast<double>(values.size()));
}

double rounding_during(Probe& probe, const std::function<void()>& work) {
  ProbeFamily& family = *probe.state().family;
  auto outer = std::exchange(family.watched, std::vector<double>{});
  try {
    work();
  } catch (...) {
    family.watched = std::move(outer);
    throw;
  }
  const auto read = std::exchange(family.watched, std::move(outer)).value_or(std::vector<double>{});
  const Vector values = Eigen::Map<const Vector>(read.data(), std::ssize(read));
  family.watch(values, Reading::kChosen);  // for an enclosing call
  return rounding_in(probe, values);
}

}  // namespace detail

double Probe::rounding(Reading reading) const {
  if (reading == Reading::kIsPredicted) return 0;
  const detail::RoundingGauge& gauge = detail::settled_gauge(*this);
  return gauge.largest_error(model(), *state_->family->readout, reading);
}

}  // namespace incompat
