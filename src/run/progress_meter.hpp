/// Tells the user how far a run is, from the trackers of the inputs that are being studied.
#pragma once

#include <atomic>
#include <list>

#include "incompat/study/options.hpp"
#include "study/tracker.hpp"

namespace incompat::detail {

/// Only the calling thread may use this.
class ProgressMeter {
 public:
  /// `inputs` is 0 if their number is unknown.
  ProgressMeter(std::function<void(const Progress&)> on_progress, Index inputs)
      : on_progress_(std::move(on_progress)), inputs_(inputs) {}

  /// Listens to the tracker until the input ends.
  void begin(const std::string& name, Tracker& tracker);

  /// An input that was made again out of its turn had been counted already.
  void end(const std::string& name, bool counts);

  /// Reports the stage of the first input that has not ended, and the fraction of all work that is done.
  void report();

 private:
  struct Begun {
    std::string name;
    std::string stage;
    double passes = 0;
    std::atomic<double> fraction = 0;
  };

  std::function<void(const Progress&)> on_progress_;
  Index inputs_;
  std::list<Begun> begun_;
  Index done_ = 0;
  Index studied_ = 0;  ///< reused inputs took no time, so the pace comes from these
  double fraction_ = 0;
  double start_ = 0;
};

}  // namespace incompat::detail
