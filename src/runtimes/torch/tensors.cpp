#include "runtimes/torch/tensors.hpp"

#include "model/outputs.hpp"
#include "support/convert.hpp"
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

/// The items of a tuple, a list or a dictionary.
struct Items {
  std::vector<NamedResult> about;
  std::vector<c10::IValue> values;

  void add(std::string name, const c10::IValue& value) {
    const bool holds_more = value.isTuple() || value.isList() || value.isGenericDict();
    about.push_back({std::move(name), holds_more || (value.isTensor() && value.toTensor().is_floating_point())});
    values.push_back(value);
  }
};

Items items_in(const c10::IValue& result) {
  Items items;
  if (result.isTuple()) {
    const auto& elements = result.toTupleRef().elements();
    const auto names = result.toTupleRef().type()->names();
    for (std::size_t i = 0; i < elements.size(); ++i) items.add(names ? std::string(names->at(i)) : "", elements[i]);
  } else if (result.isList()) {
    for (const c10::IValue& value : result.toListRef()) items.add("", value);
  } else if (result.isGenericDict()) {
    for (const auto& entry : result.toGenericDict())
      items.add(entry.key().isString() ? entry.key().toStringRef() : "", entry.value());
  }
  require(!items.values.empty(),
          "the model returns {}. It must return a tensor, or a tuple or dictionary that holds one.", result.tagKind());
  return items;
}

}  // namespace

at::Tensor Placement::arrange(const at::Tensor& batch) const {
  return batch.contiguous(channels_last && batch.dim() == 4 ? at::MemoryFormat::ChannelsLast
                                                            : at::MemoryFormat::Contiguous);
}

at::Tensor Placement::upload(const double* values, Index count, const Shape& shape) const {
  Shape whole{count};
  whole.insert(whole.end(), shape.begin(), shape.end());
  // The values are always copied, since a model may write to its input.
  if (type != at::kFloat) return arrange(view_of(values, whole, at::kDouble).to(type, false, /*copy=*/true).to(device));
  const at::Tensor floats = at::empty(whole, at::kFloat);
  convert(values, floats.numel(), floats.mutable_data_ptr<float>());
  return arrange(floats.to(device));
}

Rows download(const at::Tensor& batch) {
  Rows rows(batch.size(0), batch.size(0) == 0 ? 0 : batch.numel() / batch.size(0));
  if (rows.size() == 0) return rows;
  const at::Tensor host = batch.detach().cpu();
  if (host.scalar_type() == at::kFloat && host.layout() == at::kStrided && host.is_contiguous()) {
    convert(host.const_data_ptr<float>(), rows.size(), rows.data());
  } else {
    at::from_blob(rows.data(), batch.sizes(), at::kDouble).copy_(host);
  }
  return rows;
}

at::Tensor scores_in(const c10::IValue& result, Index count, bool detector, const std::string& wanted,
                     std::vector<Notice>* notices) {
  if (detector && wanted.empty() && result.isTensorList() && std::ssize(result.toListRef()) == count)
    return padded(result.toTensorVector());
  if (!result.isTensor()) {
    const Items items = items_in(result);
    const ChosenResult chosen = choose_result(items.about, wanted);
    if (chosen.notice && notices != nullptr) notices->push_back(*chosen.notice);
    return scores_in(items.values[chosen.position], count, detector, "", notices);
  }
  require(wanted.empty() || wanted == "0",
          "the model has one result, so there is none named '{}'. Leave [[result]] out.", wanted);
  const at::Tensor& scores = result.toTensor();
  // A model that squeezes its output loses the batch axis when there is one input.
  const bool lost_batch =
      scores.dim() == 0 || (scores.dim() == 1 && scores.size(0) != 1) || (detector && scores.dim() == 2);
  return (count == 1 && lost_batch) || scores.dim() == 0 ? scores.unsqueeze(0) : scores;
}

MaskExpander::MaskExpander(const MaskedInput& masked, const Placement& placement)
    : placement_(placement),
      input_(placement.upload(masked.input->data(), 1, *masked.shape).contiguous()),
      baseline_(placement.upload(masked.baseline->data(), 1, *masked.shape).contiguous()),
      bits_(at::tensor({1, 2, 4, 8, 16, 32, 64, 128}, at::kByte).to(placement.device)),
      mask_shape_(input_.sizes().vec()) {
  const std::vector<std::int32_t>& owner = *masked.owner;
  Index length = std::ssize(owner);
  const Index plane = length / masked.shape->front();
  if (masked.shape->size() == 3 && std::equal(owner.begin() + plane, owner.end(), owner.begin())) {
    length = plane;
    mask_shape_[1] = 1;
  }
  mask_shape_[0] = -1;
  owner_ = view_of(owner.data(), {length}, at::kInt).to(at::kLong).to(placement.device);
}

at::Tensor MaskExpander::send(const at::Tensor& host) const {
  // From pinned memory the copy is queued behind the running batch, and the host goes on.
  if (!placement_.device.is_cuda()) return host.to(placement_.device);
  return host.pin_memory().to(placement_.device, /*non_blocking=*/true);
}

at::Tensor MaskExpander::blend(const at::Tensor& amounts) const {
  // lerp is exact at 0 and at 1.
  const at::Tensor mask = amounts.gather(1, owner_.expand({amounts.size(0), -1}));
  return placement_.arrange(at::lerp(baseline_, input_, mask.view(mask_shape_)));
}

at::Tensor MaskExpander::operator()(const BitRows& kept, Index first, Index count) const {
  const at::Tensor bytes = send(view_of(kept.words(first).data(), {count, 8 * kept.words_per_row(), 1}, at::kByte));
  return blend(bytes.bitwise_and(bits_).clamp_max_(1).flatten(1).to(placement_.type));
}

at::Tensor MaskExpander::operator()(const Rows& kept, Index first, Index count) const {
  return blend(send(view_of(&kept(first, 0), {count, kept.cols()}, at::kDouble).to(placement_.type)));
}

HostExpander::HostExpander(const MaskedInput& masked, const Placement& placement)
    : shape_(*masked.shape),
      channels_last_(placement.channels_last && shape_.size() == 3),
      painter_(masked, channels_last_) {}

at::Tensor HostExpander::operator()(const BitRows& kept, Index first, Index count) const {
  Shape whole{count};
  whole.insert(whole.end(), shape_.begin(), shape_.end());
  at::Tensor batch =
      at::empty(whole, at::kFloat, channels_last_ ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous);
  painter_.paint(kept, first, count, batch.mutable_data_ptr<float>());
  return batch;
}

}  // namespace incompat::detail
