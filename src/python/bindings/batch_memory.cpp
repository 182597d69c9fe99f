#include "batch_memory.hpp"

namespace incompat::python {

std::shared_ptr<float> BatchMemory::take(Index floats) {
  const auto block = std::make_shared<Eigen::VectorXf>();
  {
    const std::scoped_lock lock(mutex_);
    // Take the smallest block that fits, or else grow the largest.
    const auto misfit = [&](const Eigen::VectorXf& one) {
      return std::pair(one.size() < floats, std::abs(one.size() - floats));
    };
    if (const auto best = std::ranges::min_element(idle_, {}, misfit); best != idle_.end()) {
      *block = std::move(*best);
      idle_.erase(best);
    }
  }
  // A model that keeps many small batches must not pin a large block with each.
  constexpr Index kMostToSpare = 16;
  if (block->size() > kMostToSpare * floats) give_back(std::exchange(*block, {}));
  if (block->size() < floats) block->resize(floats);
  return {block->data(), [block, home = weak_from_this()](float* /*data*/) {
            if (const auto memory = home.lock()) memory->give_back(std::move(*block));
          }};
}

void BatchMemory::give_back(Eigen::VectorXf block) {
  constexpr std::size_t kMostIdle = 16;
  const std::scoped_lock lock(mutex_);
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(block));
}

nb::object array_on(std::shared_ptr<float> block, Index count, const Shape& shape, bool channels_last) {
  std::vector<std::size_t> axes{static_cast<std::size_t>(count)};
  axes.insert(axes.end(), shape.begin(), shape.end());
  if (channels_last) std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  auto* held = new std::shared_ptr<float>(std::move(block));
  const nb::capsule owner(held, [](void* one) noexcept { delete static_cast<std::shared_ptr<float>*>(one); });
  const nb::object array = nb::ndarray<nb::numpy, float>(held->get(), axes.size(), axes.data(), owner).cast();
  return channels_last ? array.attr("transpose")(0, 3, 1, 2) : array;
}

}  // namespace incompat::python
