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

constexpr auto kPatience = 60s;  // tasks of one launch start within seconds of each other
constexpr auto kBetweenLooks = 50ms;

std::optional<Index> variable(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing changes the environment
  return text == nullptr ? std::nullopt : detail::parse_integer(text);
}

std::optional<Share> share_in(const char* index_name, std::optional<Index> count) {
  const std::optional<Index> index = variable(index_name);
  if (!index || !count || *index < 0 || *index >= *count) return std::nullopt;
  return Share{*index, *count};
}

}  // namespace

Launch Launch::from_environment() {
  if (const auto all = share_in("OMPI_COMM_WORLD_RANK", variable("OMPI_COMM_WORLD_SIZE"))) {
    return {*all, share_in("OMPI_COMM_WORLD_LOCAL_RANK", variable("OMPI_COMM_WORLD_LOCAL_SIZE")).value_or(*all)};
  }
  if (const auto local = share_in("MPI_LOCALRANKID", variable("MPI_LOCALNRANKS"))) {
    return {share_in("PMI_RANK", variable("PMI_SIZE")).value_or(*local), *local};
  }
  // A batch script has SLURM_PROCID and SLURM_NTASKS too, but runs once. Only it has neither a step nor a rank above 0.
  const bool is_step = variable("SLURM_STEP_ID") || variable("SLURM_STEPID") || variable("SLURM_PROCID") > 0;
  std::optional<Index> tasks = variable("SLURM_STEP_NUM_TASKS");
  if (!tasks && is_step) tasks = variable("SLURM_NTASKS");
  const auto all = share_in("SLURM_PROCID", tasks);
  if (!all) return {};
  const Index machines = std::max<Index>(1, variable("SLURM_STEP_NUM_NODES").value_or(1));
  const Index place = std::max<Index>(0, variable("SLURM_LOCALID").value_or(all->index));
  return {*all, {place, std::max(place + 1, (all->count + machines - 1) / machines)}};
}

Meeting::Meeting(const std::filesystem::path& folder, Share task)
    : folder_(folder / detail::layout::kTasks), task_(task) {
  std::random_device source;
  own_.ticket = detail::combine(source(), source());
}

Meeting::~Meeting() {
  std::error_code ignored;
  if (std::uncaught_exceptions() == 0) {
    std::filesystem::remove(file_of(task_.index), ignored);
    std::filesystem::remove(folder_, ignored);  // which works for the last task
    return;
  }
  own_.waits = -1;
  try {
    say();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report
  }
}

std::filesystem::path Meeting::file_of(Index task) const { return folder_ / std::to_string(task); }

std::optional<Meeting::Word> Meeting::hear(Index task) const {
  Word word;
  std::ifstream file(file_of(task));
  return file >> word.ticket >> word.company >> word.waits ? std::optional(word) : std::nullopt;
}

void Meeting::say() const {
  detail::write_file(file_of(task_.index), fmt::format("{} {} {}\n", own_.ticket, own_.company, own_.waits),
                     detail::Draft::Flush::kNo);
}

bool Meeting::gather() {
  // A file that an earlier run left cannot hold a hash of this process's ticket, so it never passes for a task.
  say();
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(kBetweenLooks)) {
    std::vector<Word> words;
    std::uint64_t company = 0;
    for (Index task = 0; task < task_.count; ++task) {
      words.push_back(hear(task).value_or(Word{}));
      company = detail::combine(company, words.back().ticket);
    }
    if (std::exchange(own_.company, company) != company) say();
    if (std::ranges::all_of(words, [&](const Word& word) { return word.company == company; })) return true;
  }
  return false;
}

void Meeting::wait_for_all() {
  ++own_.waits;
  say();
  for (Index task = 0; task < task_.count; ++task) {
    // A task whose file is gone has finished.
    for (auto word = hear(task); word && word->waits < own_.waits; word = hear(task)) {
      if (word->waits < 0) throw std::runtime_error(fmt::format("task {} failed, so this one stops too.", task));
      std::this_thread::sleep_for(kBetweenLooks);
    }
  }
}

}  // namespace incompat::tool
