#pragma once

#include <torch/script.h>

#include "model/mask_painter.hpp"

namespace incompat::detail {

/// Where and in what type a module takes its inputs.
struct Placement {
  at::Device device = at::kCPU;
  at::ScalarType type = at::kFloat;
  bool channels_last = false;

  [[nodiscard]] bool is_float_on_cpu() const { return device.is_cpu() && type == at::kFloat; }

  /// Returns the batch in the memory order that the module prefers.
  [[nodiscard]] at::Tensor arrange(const at::Tensor& batch) const;
  [[nodiscard]] at::Tensor upload(const double* values, Index count, const Shape& shape) const;
};

/// Copies a tensor to the host, with one row for each item along its first axis.
[[nodiscard]] Rows download(const at::Tensor& batch);

/// The scores in whatever a model returned for `count` inputs, with the batch on the first axis: a tensor, the first
/// of a tuple or list, or a dictionary's "logits". A detector's list of boxes for each input is padded with zeros.
[[nodiscard]] at::Tensor scores_in(const c10::IValue& result, Index count, bool detector,
                                   const std::string& wanted = "", std::vector<Notice>* notices = nullptr);

/// Builds masked inputs on a device. Only the masks are sent there for each batch.
class MaskExpander {
 public:
  MaskExpander(const MaskedInput& masked, const Placement& placement);

  [[nodiscard]] at::Tensor operator()(const BitRows& kept, Index first, Index count) const;
  [[nodiscard]] at::Tensor operator()(const Rows& kept, Index first, Index count) const;

 private:
  [[nodiscard]] at::Tensor send(const at::Tensor& host) const;
  [[nodiscard]] at::Tensor blend(const at::Tensor& amounts) const;

  Placement placement_;
  at::Tensor input_;
  at::Tensor baseline_;
  at::Tensor bits_;
  at::Tensor owner_;  ///< of each entry, or of each pixel when its channels go together
  Shape mask_shape_;
};

/// Builds masked inputs from masks of bits on the host, for a module that takes floats on the CPU.
class HostExpander {
 public:
  HostExpander(const MaskedInput& masked, const Placement& placement);

  [[nodiscard]] at::Tensor operator()(const BitRows& kept, Index first, Index count) const;

 private:
  Shape shape_;
  bool channels_last_;
  MaskPainter<float> painter_;
};

}  // namespace incompat::detail
