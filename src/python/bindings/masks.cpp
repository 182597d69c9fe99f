// Masked copies as floats, for adapters whose models run on the host.
#include "common.hpp"
#include "model/mask_painter.hpp"
#include "support/require.hpp"

namespace incompat::python {
namespace {

using Owners = nb::ndarray<const std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Packed = nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Copies = nb::ndarray<float, nb::c_contig, nb::device::cpu>;

class Painter {
 public:
  Painter(const Array& input, const Array& baseline, const Owners& owners, bool channels_last)
      : owner_(owners.data(), owners.data() + owners.size()),
        features_(*std::ranges::max_element(owner_) + 1),
        painter_({&input.shape, &input.values, &baseline.values, &owner_, 0}, channels_last) {}

  void paint(const Packed& masks, const Copies& copies) const {
    BitRows kept(static_cast<Index>(masks.shape(0)), features_);
    const std::size_t width = 8 * kept.words_per_row();
    detail::require(masks.shape(1) == width && copies.size() == masks.shape(0) * owner_.size(),
                    "the masks and their copies do not have the input's size.");
    std::memcpy(kept.words(0).data(), masks.data(), masks.size());
    painter_.paint(kept, 0, kept.rows(), copies.data());
  }

 private:
  std::vector<std::int32_t> owner_;
  Index features_;
  detail::MaskPainter<float> painter_;
};

}  // namespace

void bind_masks(nb::module_& module) {
  nb::class_<Painter>(module, "MaskPainter")
      .def(nb::init<const Array&, const Array&, const Owners&, bool>())
      .def("paint", &Painter::paint, nb::arg("masks"), nb::arg("copies").noconvert(), WithoutGil());
}

}  // namespace incompat::python
