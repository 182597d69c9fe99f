#include "runtimes/torch/tensors.hpp"

#include "support/require.hpp"

namespace incompat::detail {
namespace {

/// A view of memory that is only read.
template <class T>
at::Tensor view_of(const T* values, at::IntArrayRef shape, at::ScalarType type) {
  return at::from_blob(const_cast<T*>(values), shape, type);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

at::Tensor padded(const std::vector<at::Tensor>& boxes) {
  Index rows = 0;
  Index width = 0;
  for (const at::Tensor& one : boxes) {
    require(one.numel() == 0 || one.dim() == 2, "a detector must return a matrix of boxes for each input.");
    rows = std::max(rows, one.numel() == 0 ? 0 : one.size(0));
    width = std::max(width, one.numel() == 0 ? 0 : one.size(1));
  }
  at::Tensor result = at::zeros({std::ssize(boxes), rows, width}, boxes.at(0).options());
  for (Index i = 0; i < std::ssize(boxes); ++i) {
    if (boxes[i].numel() > 0) result[i].narrow(0, 0, boxes[i].size(0)).copy_(boxes[i]);
  }
  return result;
}

c10::IValue first_in(const c10::IValue& result) {
  if (result.isTuple() && !result.toTupleRef().elements().empty()) return result.toTupleRef().elements()[0];
  if (result.isList() && !result.toListRef().empty()) return result.toListRef()[0];
  require(result.isGenericDict() && !result.toGenericDict().empty(),
          "the model returns {}. It must return a tensor, or a tuple or dictionary that holds one.", result.tagKind());
  const auto entries = result.toGenericDict();
  for (const auto& entry : entries) {
    if (entry.key().isString() && entry.key().toStringRef() == "logits") return entry.value();
  }
  return entries.begin()->value();
}

}  // namespace

at::Tensor Placement::arrange(const at::Tensor& batch) const {
  return batch.contiguous(channels_last && batch.dim() == 4 ? at::MemoryFormat::ChannelsLast
                                                            : at::MemoryFormat::Contiguous);
}

at::Tensor Placement::upload(const double* values, Index count, const Shape& shape) const {
  Shape whole{count};
  whole.insert(whole.end(), shape.begin(), shape.end());
  // Always a copy, since a model may write to its input.
  return arrange(view_of(values, whole, at::kDouble).to(type, false, /*copy=*/true).to(device));
}

Rows download(const at::Tensor& batch) {
  Rows rows(batch.size(0), batch.size(0) == 0 ? 0 : batch.numel() / batch.size(0));
  if (rows.size() > 0) at::from_blob(rows.data(), batch.sizes(), at::kDouble).copy_(batch.detach().cpu());
  return rows;
}

at::Tensor scores_in(const c10::IValue& result, Index count, bool detector) {
  if (detector && result.isTensorList() && std::ssize(result.toListRef()) == count)
    return padded(result.toTensorVector());
  if (!result.isTensor()) return scores_in(first_in(result), count, detector);
  const at::Tensor& scores = result.toTensor();
  // A model that squeezes its output loses the batch axis when there is one input.
  const bool lost_batch =
      scores.dim() == 0 || (scores.dim() == 1 && scores.size(0) != 1) || (detector && scores.dim() == 2);
  return (count == 1 && lost_batch) || scores.dim() == 0 ? scores.unsqueeze(0) : scores;
}

MaskExpander::MaskExpander(const Scene& scene, const Placement& placement)
    : placement_(placement),
      input_(placement.upload(scene.input->data(), 1, *scene.shape)),
      baseline_(placement.upload(scene.baseline->data(), 1, *scene.shape)),
      mask_shape_(input_.sizes().vec()) {
  const std::vector<std::int32_t>& owner = *scene.owner;
  Index length = std::ssize(owner);
  const Index plane = length / scene.shape->front();
  if (scene.shape->size() == 3 && std::equal(owner.begin() + plane, owner.end(), owner.begin())) {
    length = plane;
    mask_shape_[1] = 1;
  }
  mask_shape_[0] = -1;
  owner_ = view_of(owner.data(), {length}, at::kInt).to(at::kLong).to(placement.device);
  byte_ = at::bitwise_right_shift(owner_, 3);
  bit_ = at::bitwise_left_shift(at::ones_like(owner_), owner_.bitwise_and(7)).to(at::kByte);
}

at::Tensor MaskExpander::send(const at::Tensor& host) const {
  // From pinned memory the copy is queued behind the running batch, and the host goes on.
  return (placement_.device.is_cuda() ? host.pin_memory() : host).to(placement_.device, /*non_blocking=*/true);
}

at::Tensor MaskExpander::operator()(const BitRows& kept, Index first, Index count) const {
  const at::Tensor bytes = send(view_of(kept.words(first).data(), {count, 8 * kept.words_per_row()}, at::kByte));
  const at::Tensor mask = bytes.gather(1, byte_.expand({count, -1})).bitwise_and_(bit_).to(at::kBool);
  return placement_.arrange(at::where(mask.view(mask_shape_), input_, baseline_));
}

at::Tensor MaskExpander::operator()(const Rows& kept, Index first, Index count) const {
  const at::Tensor amounts = send(view_of(&kept(first, 0), {count, kept.cols()}, at::kDouble).to(placement_.type));
  const at::Tensor mask = amounts.gather(1, owner_.expand({count, -1}));
  return placement_.arrange(at::addcmul(baseline_, input_ - baseline_, mask.view(mask_shape_)));
}

}  // namespace incompat::detail
