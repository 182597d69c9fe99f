#include "tool/tasks.hpp"

#include <cstdlib>
#include <fstream>
#include <random>
#include <thread>
#include <utility>

#include "archive/layout.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace incompat::tool {
namespace {

using namespace std::chrono_literals;

constexpr auto kStartTimeout = 60s;  // tasks of one launch start within seconds of each other
constexpr auto kPollInterval = 50ms;

std::optional<Index> integer_variable(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing changes the environment
  return text == nullptr ? std::nullopt : detail::parse_integer(text);
}

std::optional<Share> share_in(const char* index_name, std::optional<Index> count) {
  const std::optional<Index> index = integer_variable(index_name);
  if (!index || !count || *index < 0 || *index >= *count) return std::nullopt;
  return Share{*index, *count};
}

}  // namespace

Launch Launch::from_environment() {
  if (const auto all = share_in("OMPI_COMM_WORLD_RANK", integer_variable("OMPI_COMM_WORLD_SIZE"))) {
    return {*all,
            share_in("OMPI_COMM_WORLD_LOCAL_RANK", integer_variable("OMPI_COMM_WORLD_LOCAL_SIZE")).value_or(*all)};
  }
  if (const auto local = share_in("MPI_LOCALRANKID", integer_variable("MPI_LOCALNRANKS"))) {
    return {share_in("PMI_RANK", integer_variable("PMI_SIZE")).value_or(*local), *local};
  }
  // A batch script has SLURM_PROCID and SLURM_NTASKS too, but runs once. It has no step, and its rank is 0.
  const bool is_step =
      integer_variable("SLURM_STEP_ID") || integer_variable("SLURM_STEPID") || integer_variable("SLURM_PROCID") > 0;
  std::optional<Index> tasks = integer_variable("SLURM_STEP_NUM_TASKS");
  if (!tasks && is_step) tasks = integer_variable("SLURM_NTASKS");
  const auto all = share_in("SLURM_PROCID", tasks);
  if (!all) return {};
  const Index machines = std::max<Index>(1, integer_variable("SLURM_STEP_NUM_NODES").value_or(1));
  const Index place = std::max<Index>(0, integer_variable("SLURM_LOCALID").value_or(all->index));
  return {*all, {place, std::max(place + 1, (all->count + machines - 1) / machines)}};
}

TaskBarrier::TaskBarrier(const std::filesystem::path& folder, Share task)
    : folder_(folder / detail::layout::kTasks), task_(task) {
  std::random_device source;
  own_.id = detail::combine(source(), source());
}

TaskBarrier::~TaskBarrier() {
  std::error_code ignored;
  if (std::uncaught_exceptions() == 0) {
    std::filesystem::remove(file_of(task_.index), ignored);
    std::filesystem::remove(folder_, ignored);  // this succeeds only for the last task to finish
    return;
  }
  own_.waits = -1;
  try {
    write_status();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report
  }
}

std::filesystem::path TaskBarrier::file_of(Index task) const { return folder_ / std::to_string(task); }

std::optional<TaskBarrier::Status> TaskBarrier::read_status(Index task) const {
  Status status;
  std::ifstream file(file_of(task));
  return file >> status.id >> status.ids_seen >> status.waits ? std::optional(status) : std::nullopt;
}

void TaskBarrier::write_status() const {
  detail::write_file(file_of(task_.index), fmt::format("{} {} {}\n", own_.id, own_.ids_seen, own_.waits),
                     detail::Draft::Flush::kNo);
}

bool TaskBarrier::wait_for_start() {
  // A file that an earlier run left cannot hold a hash of this process's id, so it is never taken for a live task.
  write_status();
  const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(kPollInterval)) {
    std::vector<Status> statuses;
    std::uint64_t ids_seen = 0;
    for (Index task = 0; task < task_.count; ++task) {
      statuses.push_back(read_status(task).value_or(Status{}));
      ids_seen = detail::combine(ids_seen, statuses.back().id);
    }
    if (std::exchange(own_.ids_seen, ids_seen) != ids_seen) write_status();
    if (std::ranges::all_of(statuses, [&](const Status& status) { return status.ids_seen == ids_seen; })) return true;
  }
  return false;
}

void TaskBarrier::wait_for_all() {
  ++own_.waits;
  write_status();
  for (Index task = 0; task < task_.count; ++task) {
    // A task whose file is gone has finished.
    for (auto status = read_status(task); status && status->waits < own_.waits; status = read_status(task)) {
      if (status->waits < 0) throw std::runtime_error(fmt::format("task {} failed, so this one stops too.", task));
      std::this_thread::sleep_for(kPollInterval);
    }
  }
}

}  // namespace incompat::tool
