#pragma once

#include "incompat/study/options.hpp"

/// This process's place among those that mpirun started. On its own, or without MPI, it is rank 0 of 1.
namespace incompat::cli::cluster {

void join();
[[nodiscard]] Share place();
void wait_for_all();

/// A rank that fails ends the others, which would wait for it for ever.
void leave(int status);

}  // namespace incompat::cli::cluster
