// The tool with LibTorch, ONNX Runtime and MPI, as far as they were found.
#include "cluster.hpp"
#include "host.hpp"

int main(int count, char** words) {
  incompat::tool::take_over_process();
  incompat::cli::NativeHost host;
  const int status = incompat::tool::run({words + 1, words + count}, host);
  incompat::cli::cluster::leave(status);
  return status;
}
