#pragma once

#include <algorithm>
#include <functional>
#include <string>

namespace incompat::detail {

/// Turns the model's calls into a fraction of the work that was planned for one input.
class Tracker {
 public:
  /// A listener is told the current stage, and the fraction of the work that is done.
  using Listener = std::function<void(const std::string& stage, double fraction)>;

  void listen(Listener listener) { listener_ = std::move(listener); }

  /// Work is counted in forward passes.
  void plan(double work) { planned_ += work; }

  [[nodiscard]] double planned() const { return planned_; }

  void begin(const std::string& stage, double work) {
    done_ += stage_work_;
    stage_ = stage;
    stage_work_ = work;
    within_stage_ = 0;
    advance(0);
  }

  /// A stage that takes more than was planned stands still at its end, so that the fraction never falls back.
  void advance(double work) {
    within_stage_ = std::min(stage_work_, within_stage_ + work);
    if (listener_) listener_(stage_, planned_ > 0 ? std::min(1.0, (done_ + within_stage_) / planned_) : 0);
  }

 private:
  Listener listener_;
  std::string stage_ = "reading";
  double planned_ = 0;
  double done_ = 0;
  double stage_work_ = 0;
  double within_stage_ = 0;
};

}  // namespace incompat::detail
