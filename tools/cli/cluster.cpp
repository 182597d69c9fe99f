#include "cluster.hpp"

#include <cstdlib>

#ifdef INCOMPAT_HAS_MPI
#include <mpi.h>

#include <thread>
#endif

namespace incompat::cli::cluster {

#ifdef INCOMPAT_HAS_MPI

namespace {

// NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
bool launched() { return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("MPI_LOCALNRANKS") != nullptr; }

bool joined() {
  int yes = 0;
  MPI_Initialized(&yes);
  return yes != 0;
}

}  // namespace

void join() {
  int provided = 0;
  if (launched()) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

Share place() {
  if (!joined()) return {};
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return {rank, size};
}

void wait_for_all() {
  if (!joined()) return;
  // A plain barrier spins, and would take a core from the ranks that still work.
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void leave(int status) {
  if (!joined()) return;
  if (status == 1 || status == 2) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}

#else

void join() {}
Share place() { return {}; }
void wait_for_all() {}
void leave(int /*status*/) {}

#endif

}  // namespace incompat::cli::cluster
