#include "model/mask_painter.hpp"

#include <algorithm>
#include <array>

namespace incompat::detail {
namespace {

/// Shorter runs do not repay a call to copy them.
constexpr std::size_t kLeastMeanRun = 8;

template <class To, class From>
std::vector<To> in_order(const From* values, Index size, Index channels) {
  std::vector<To> result(size);
  const Index pixels = size / channels;
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      result[pixel * channels + channel] = static_cast<To>(values[channel * pixels + pixel]);
    }
  }
  return result;
}

}  // namespace

template <class Number>
MaskPainter<Number>::MaskPainter(const MaskedInput& masked, bool channels_last) {
  const Index size = masked.input->size();
  const Index channels = channels_last ? masked.shape->front() : 1;
  input_ = in_order<Number>(masked.input->data(), size, channels);
  baseline_ = in_order<Number>(masked.baseline->data(), size, channels);
  owner_ = in_order<std::int32_t>(masked.owner->data(), size, channels);
  for (std::int32_t entry = 0; entry < size; ++entry) {
    if (entry == 0 || owner_[entry] != owner_[entry - 1]) runs_.push_back({entry, owner_[entry]});
  }
}

template <class Number>
void MaskPainter<Number>::paint(const BitRows& kept, Index first, Index count, Number* copies) const {
  const bool has_long_runs = runs_.size() * kLeastMeanRun <= input_.size();
  for (Index i = 0; i < count; ++i) {
    Number* const copy = copies + i * std::ssize(input_);
    if (has_long_runs) {
      paint_by_runs(kept, first + i, copy);
    } else {
      paint_by_entries(kept, first + i, copy);
    }
  }
}

template <class Number>
void MaskPainter<Number>::paint_by_runs(const BitRows& kept, Index row, Number* copy) const {
  Index start = 0;
  bool is_kept = kept(row, runs_.front().feature);
  const auto write_up_to = [&](Index end) {
    std::copy_n((is_kept ? input_ : baseline_).data() + start, end - start, copy + start);
    start = end;
  };
  for (const Run& run : runs_) {
    if (kept(row, run.feature) == is_kept) continue;
    write_up_to(run.start);
    is_kept = !is_kept;
  }
  write_up_to(std::ssize(input_));
}

template <class Number>
void MaskPainter<Number>::paint_by_entries(const BitRows& kept, Index row, Number* copy) const {
  // The source is chosen by an index, since a branch would be mispredicted half of the time on random masks.
  const std::array sources{baseline_.data(), input_.data()};
  for (std::size_t entry = 0; entry < owner_.size(); ++entry) {
    copy[entry] = sources.at(static_cast<std::size_t>(kept(row, owner_[entry])))[entry];
  }
}

template class MaskPainter<float>;
template class MaskPainter<double>;

}  // namespace incompat::detail
