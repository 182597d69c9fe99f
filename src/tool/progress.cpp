#include "tool/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "render/cost.hpp"
#include "support/text.hpp"

namespace incompat::tool {
namespace {

using namespace std::chrono_literals;

std::string time_text(double seconds) {
  const auto whole = static_cast<long>(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  return whole < 3600 ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
                      : fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(::isatty(STDERR_FILENO) != 0) {
  next_ = std::chrono::steady_clock::now() + (on_terminal_ ? 0s : 1s);
}

ProgressBar::~ProgressBar() {
  if (on_terminal_ && drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(const Progress& progress) {
  if (progress.passes > 0 && !std::exchange(has_told_cost_, true)) {
    if (const std::string cost = detail::cost_text(progress); !cost.empty())
      std::fputs(("incompat: " + cost + "\n").c_str(), stderr);
  }
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + (on_terminal_ ? 100ms : 10s);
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

}  // namespace incompat::tool
