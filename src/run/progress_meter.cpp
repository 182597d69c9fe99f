#include "run/progress_meter.hpp"

#include "support/calling_thread.hpp"

namespace incompat::detail {

void ProgressMeter::begin(const std::string& name, Tracker& tracker) {
  if (!on_progress_) return;
  if (studied_ == 0 && begun_.empty()) start_ = seconds_of_own_work();
  Begun& input = begun_.emplace_back();
  input.name = name;
  tracker.listen([this, &input, &tracker](const std::string& stage, double fraction) {
    input.fraction = fraction;
    // The calling thread reports after each call that it serves, so a worker need only wait for it at a new stage.
    if (is_worker_thread() && stage == input.stage) return;
    on_calling_thread([&] {
      input.stage = stage;
      input.passes = tracker.planned();
      report();
    });
  });
}

void ProgressMeter::end(const std::string& name, bool counts) {
  studied_ += static_cast<Index>(begun_.remove_if([&](const Begun& input) { return input.name == name; }));
  done_ += counts ? 1 : 0;
}

void ProgressMeter::report() {
  if (begun_.empty() || begun_.front().stage.empty()) return;
  const Begun& first = begun_.front();
  Progress progress{first.name, first.stage, done_, 0, first.fraction, {}, first.passes};
  if (inputs_ > 0) {
    double in_hand = 0;
    for (const Begun& input : begun_) in_hand += input.fraction;
    progress.inputs = std::max(done_ + std::ssize(begun_), inputs_);
    // The sum rounds otherwise once an input has ended, and the fraction must not fall back.
    fraction_ = std::max(fraction_, (static_cast<double>(done_) + in_hand) / static_cast<double>(progress.inputs));
    progress.fraction = fraction_;
    const double worked = static_cast<double>(studied_) + in_hand;
    const double seconds = seconds_of_own_work() - start_;
    constexpr double kMinWorkForEstimate = 0.02;  // of one input; its first passes include the set-up
    if (worked > kMinWorkForEstimate && seconds > 0.5) {
      progress.seconds_left = seconds / worked * (static_cast<double>(progress.inputs - done_) - in_hand);
    }
  }
  on_progress_(progress);
}

}  // namespace incompat::detail
