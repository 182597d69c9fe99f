#include "run/study_queue.hpp"

#include "support/calling_thread.hpp"
#include "support/threads.hpp"

namespace incompat::detail {
namespace {

/// A generous estimate of what one study holds: its maps and batches, its forms and draws, and a table of all masks.
double bytes_of_study(const Probe& probe, const Request& request) {
  const auto entries = static_cast<double>(probe.input().values.size());
  const auto features = static_cast<double>(probe.features().count());
  const auto draws = static_cast<double>(request.tolerance ? request.max_samples : request.samples);
  const double table = request.search && request.search->exact ? 64 * std::exp2(std::min(features, 24.0)) : 0;
  return entries * (400 + 20 * static_cast<double>(probe.batch())) + 64 * features * std::min(features, draws) + table;
}

}  // namespace

WorkerLimit usual_worker_limit(const Probe& probe, const Request& request) {
  constexpr double kBytesOfAll = 3e9;
  constexpr int kMost = 8;
  const bool is_on_cpu = probe.model().device == "cpu";
  // A worker often waits for the model, so a thread has use for two. A single thread must serve a CPU's model too.
  const int for_threads = is_on_cpu && threads() == 1 ? 1 : std::min(kMost, 2 * threads());
  const auto in_memory = static_cast<Index>(kBytesOfAll / bytes_of_study(probe, request));
  // On a CPU, another input takes cores from the model, so it pays only if the model leaves much time.
  return {std::clamp<Index>(in_memory, 1, for_threads), is_on_cpu ? 0.2 : 0.05};
}

void StudyQueue::add(const WorkerLimit& limit, Step study, Step finish) {
  if (limit.most == 1) {
    finish_all();
    study();
    return finish();
  }
  if (!workers_) {
    workers_.emplace();
    grown_at_ = seconds_of_own_work();
  }
  Entry& entry = entries_.emplace_back();
  entry.study = std::move(study);
  entry.finish = std::move(finish);
  workers_->start([&entry] {
    entry.study();
    entry.has_ended = true;
  });
  while (!has_room(limit)) serve();
}

void StudyQueue::add(Step finish) {
  Entry& entry = entries_.emplace_back();
  entry.finish = std::move(finish);
  entry.has_ended = true;
  finish_in_order();
}

bool StudyQueue::has_room(const WorkerLimit& limit) {
  constexpr double kLeastIdleSeconds = 0.1;  // a shorter time says little, and costs little
  const double now = seconds_of_own_work();
  if (limit.idle_share && allowed_ < limit.most &&
      idle_seconds_ > std::max(kLeastIdleSeconds, *limit.idle_share * (now - grown_at_))) {
    ++allowed_;
    grown_at_ = now;
    idle_seconds_ = 0;
  }
  const Index allowed = limit.idle_share ? std::min(allowed_, limit.most) : limit.most;
  // A study that has ended keeps its memory until those before it end, so their number is limited too.
  const Index held = std::ranges::count_if(entries_, [](const Entry& entry) { return entry.study != nullptr; });
  return workers_.value().running() < allowed && held < allowed + allowed / 2;
}

void StudyQueue::serve() {
  idle_seconds_ += workers_.value().serve();
  finish_in_order();
  between_calls_();
}

void StudyQueue::finish_in_order() {
  while (!entries_.empty() && entries_.front().has_ended) {
    const Step finish = std::move(entries_.front().finish);
    entries_.pop_front();
    finish();
  }
}

void StudyQueue::finish_all() {
  while (!entries_.empty()) serve();
}

void StudyQueue::stop() {
  workers_.reset();
  while (!entries_.empty()) {
    finish_in_order();
    if (!entries_.empty()) entries_.pop_front();
  }
}

void StudyQueue::abandon() {
  workers_.reset();
  entries_.clear();
}

}  // namespace incompat::detail
