/// Masked copies of an input, written on the host.
///
/// Neighbouring entries mostly belong to one feature, so a copy is made of stretches that each come whole from the
/// input or from the baseline. Writing those costs little more than copying the input.
#pragma once

#include "incompat/model/model.hpp"

namespace incompat::detail {

/// `Number` is float or double.
template <class Number>
class MaskPainter {
 public:
  /// With `channels_last`, the input's first axis varies fastest in what is written.
  explicit MaskPainter(const MaskedInput& masked, bool channels_last = false);

  /// Writes one copy for each of `count` masks from the `first` on, end to end.
  void paint(const BitRows& kept, Index first, Index count, Number* copies) const;

 private:
  struct Run {
    std::int32_t start;
    std::int32_t feature;
  };

  void paint_by_runs(const BitRows& kept, Index row, Number* copy) const;
  void paint_by_entries(const BitRows& kept, Index row, Number* copy) const;

  std::vector<Number> input_;
  std::vector<Number> baseline_;
  std::vector<std::int32_t> owner_;
  std::vector<Run> runs_;
};

}  // namespace incompat::detail
