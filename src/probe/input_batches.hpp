/// A series of inputs, made a batch at a time.
#pragma once

#include <future>

#include "incompat/probe/tensor_probe.hpp"

namespace incompat::detail {

class InputBatches {
 public:
  /// With `works_ahead`, the next batch is made on another thread while the model runs. That pays where the model is
  /// on a device, and leaves the host idle.
  InputBatches(Index total, Index entries, const InputFill& fill, bool works_ahead)
      : total_(total), entries_(entries), fill_(&fill), works_ahead_(works_ahead) {}

  /// Returns run(batch) for these inputs. No input is being made once it returns.
  template <class Run>
  auto with(Index first, Index count, const Run& run) {
    if (first == next_first_ && count == next_.rows()) {
      current_.swap(next_);
    } else {
      make(first, count, current_);
    }
    next_first_ = -1;
    const Index after = first + count;
    if (!works_ahead_ || after == total_) return run(current_);

    auto making = std::async(std::launch::async, [&] { make(after, std::min(count, total_ - after), next_); });
    auto result = run(current_);
    making.get();
    next_first_ = after;
    return result;
  }

  /// The number of inputs in the latest batch.
  [[nodiscard]] Index size() const { return current_.rows(); }

 private:
  void make(Index first, Index count, Rows& batch) const {
    batch.resize(count, entries_);
    for (Index i = 0; i < count; ++i) (*fill_)(first + i, batch.row(i));
  }

  Index total_;
  Index entries_;
  const InputFill* fill_;
  bool works_ahead_;
  Rows current_;
  Rows next_;
  Index next_first_ = -1;
};

}  // namespace incompat::detail
