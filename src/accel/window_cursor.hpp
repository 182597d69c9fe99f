/// Walks over a layer's output pixels in order, and says which pixels of whole images each one reads.
#pragma once

#include "accel/layer.hpp"

namespace incompat::detail::accel {

class WindowCursor {
 public:
  WindowCursor(const Layer& layer, Index pixel)
      : window_(layer.window),
        from_(layer.from),
        to_(layer.to),
        image_(pixel / to_.pixels()),
        row_(pixel % to_.pixels() / to_.width),
        column_(pixel % to_.width) {}

  void advance() {
    if (++column_ < to_.width) return;
    column_ = 0;
    if (++row_ < to_.height) return;
    row_ = 0;
    ++image_;
  }

  [[nodiscard]] bool meets_padding() const {
    return top() < 0 || left() < 0 || top() + window_.vertical.span() > from_.height ||
           left() + window_.horizontal.span() > from_.width;
  }

  /// Calls visit(tap, pixel, length), in order, for each run of taps that are adjacent and inside the image.
  template <class Visit>
  [[gnu::always_inline]] void for_each_run(const Visit& visit) const {
    const WindowAxis& axis = window_.horizontal;
    const Index start = left();
    const Index first = std::max<Index>(0, -start);
    const Index length = std::min(axis.size, from_.width - start) - first;
    for (Index i = 0; i < window_.vertical.size; ++i) {
      const Index y = top() + i * window_.vertical.dilation;
      if (y < 0 || y >= from_.height) continue;
      const Index line = (image_ * from_.height + y) * from_.width;
      if (axis.dilation == 1) {
        if (length > 0) visit(i * axis.size + first, line + start + first, length);
        continue;
      }
      for (Index j = 0; j < axis.size; ++j) {
        const Index x = start + j * axis.dilation;
        if (x >= 0 && x < from_.width) visit(i * axis.size + j, line + x, 1);
      }
    }
  }

 private:
  [[nodiscard]] Index top() const { return row_ * window_.vertical.stride - window_.vertical.padding; }
  [[nodiscard]] Index left() const { return column_ * window_.horizontal.stride - window_.horizontal.padding; }

  // These are copies, so that the compiler knows that no store changes them.
  Window window_;
  Extent from_;
  Extent to_;
  Index image_;
  Index row_;
  Index column_;
};

}  // namespace incompat::detail::accel
