#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <utility>

#include "render/cost.hpp"
#include "support/text.hpp"

namespace incompat::tool {

/// A bar on stderr that is redrawn in place on a terminal. In a log, it adds a line for each tenth of the work,
/// and one each hour to show that the run is alive.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  ~ProgressBar() {
    if (on_terminal_ && drawn_) std::fputs("\r\x1b[K", stderr);
  }

  void show(const Progress& progress) {
    if (progress.passes > 0 && !std::exchange(has_told_cost_, true)) {
      if (const std::string cost = detail::cost_text(progress); !cost.empty())
        std::fputs(("incompat: " + cost + "\n").c_str(), stderr);
    }
    const auto now = Clock::now();
    if (now < next_) return;
    if (!on_terminal_ && drawn_ && progress.fraction < logged_ + 0.1 && now < next_ + std::chrono::hours(1)) return;
    logged_ = progress.fraction;
    next_ = now + std::chrono::milliseconds(on_terminal_ ? 100 : 10'000);
    constexpr std::size_t kLength = 20;
    const std::string filled(static_cast<std::size_t>(progress.fraction * kLength), '#');
    const std::string line =
        fmt::format("[{:.<{}}] {:3.0f}%{}  {}{:.24}", filled, kLength, 100 * progress.fraction,
                    progress.seconds_left ? fmt::format("  {} left", time_text(*progress.seconds_left)) : "",
                    progress.inputs > 1 ? fmt::format("{}/{} ", progress.inputs_done + 1, progress.inputs) : "",
                    detail::printable(progress.stage));
    // Not fmt::print, which throws when the log's disk is full.
    std::fputs((on_terminal_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
    drawn_ = true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::string time_text(double seconds) {
    const auto whole = static_cast<long>(std::ceil(seconds));
    if (whole < 60) return fmt::format("{} s", whole);
    return whole < 3600 ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
                        : fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
  }

  bool on_terminal_ = ::isatty(STDERR_FILENO) != 0;
  Clock::time_point next_ = Clock::now() + std::chrono::seconds(on_terminal_ ? 0 : 1);
  double logged_ = 0;
  bool drawn_ = false;
  bool has_told_cost_ = false;
};

}  // namespace incompat::tool
