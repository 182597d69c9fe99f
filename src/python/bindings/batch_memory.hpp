/// Memory for the batches that are handed to Python.
#pragma once

#include <mutex>

#include "common.hpp"

namespace incompat::python {

/// New pages cost more than writing a batch into them, so blocks are used again. A model may keep its argument, so a
/// block comes back only when Python has dropped the last array or tensor on it.
class BatchMemory : public std::enable_shared_from_this<BatchMemory> {
 public:
  /// Any thread may take a block.
  [[nodiscard]] std::shared_ptr<float> take(Index floats);

 private:
  void give_back(Eigen::VectorXf block);

  std::mutex mutex_;
  std::vector<Eigen::VectorXf> idle_;
};

/// Returns a NumPy array on the block, with `count` inputs of this shape. The interpreter must be held.
[[nodiscard]] nb::object array_on(std::shared_ptr<float> block, Index count, const Shape& shape, bool channels_last);

}  // namespace incompat::python
