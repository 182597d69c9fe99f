/// Processes that mpirun or srun started on one command. They need no MPI, since they share the output folder.
#pragma once

#include "incompat/study/options.hpp"

namespace incompat::tool {

/// What the launcher says in the environment. Without one, each share is 0 of 1.
struct Launch {
  Share among_all;
  Share on_machine;

  [[nodiscard]] static Launch from_environment();
};

/// Lets the tasks wait for each other. Each keeps one small file up to date, and reads the others'.
class Meeting {
 public:
  Meeting(const std::filesystem::path& folder, Share task);
  Meeting(const Meeting&) = delete;
  Meeting& operator=(const Meeting&) = delete;

  /// Tells the others if an exception is ending this task, since they would wait for ever.
  ~Meeting();

  /// Whether all came in time. They do not if a script gives each task a folder of its own.
  [[nodiscard]] bool gather();

  /// Returns when all have called it as often as this task has.
  void wait_for_all();

 private:
  struct Word {
    std::uint64_t ticket = 0;   ///< random, and new for each process
    std::uint64_t company = 0;  ///< a hash of all the tickets that the task has seen
    std::int64_t waits = 0;     ///< how many it has begun; negative once it has failed
  };

  [[nodiscard]] std::filesystem::path file_of(Index task) const;
  [[nodiscard]] std::optional<Word> hear(Index task) const;
  void say() const;

  std::filesystem::path folder_;
  Share task_;
  Word own_;
};

}  // namespace incompat::tool
