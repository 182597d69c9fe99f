#include "cluster.hpp"

#include <cstdlib>

#ifdef INCOMPAT_HAS_MPI
#include <mpi.h>

#include <thread>
#endif

#include "support/require.hpp"

namespace incompat::cli::cluster {
namespace {

// NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
bool launched() { return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("MPI_LOCALNRANKS") != nullptr; }

}  // namespace

#ifdef INCOMPAT_HAS_MPI

namespace {

bool joined() {
  int yes = 0;
  MPI_Initialized(&yes);
  return yes != 0;
}

Share place_in(MPI_Comm group) {
  int rank = 0;
  int size = 1;
  MPI_Comm_rank(group, &rank);
  MPI_Comm_size(group, &size);
  return {rank, size};
}

}  // namespace

void join() {
  int provided = 0;
  if (launched()) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

Share place() { return joined() ? place_in(MPI_COMM_WORLD) : Share{}; }

Share place_on_machine() {
  if (!joined()) return {};
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  const Share result = place_in(machine);
  MPI_Comm_free(&machine);
  return result;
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

void join() {
  detail::require(!launched(), "this incompat was built without MPI. Build it with Open MPI, or use --shard.");
}
Share place() { return {}; }
Share place_on_machine() { return {}; }
void wait_for_all() {}
void leave(int /*status*/) {}

#endif

}  // namespace incompat::cli::cluster
