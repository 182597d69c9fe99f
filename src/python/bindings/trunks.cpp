// For _trunk.py, which reports a module's operators to the core.
#include <nanobind/stl/string_view.h>

#include "accel/recorder.hpp"
#include "common.hpp"

namespace incompat::python {

void bind_trunks(nb::module_& module) {
  namespace network = detail::network;
  using Numbers = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

  nb::class_<network::Trunk>(module, "Trunk")
      .def_ro("operators", &network::Trunk::operators)
      .def_ro("is_whole", &network::Trunk::is_whole);
  nb::class_<network::Recorder>(module, "Recorder")
      .def("__init__",
           [](network::Recorder* self, Index channels, Index height, Index width) {
             new (self) network::Recorder({channels, height, width}, network::Reach::kDenseLayers);
           })
      .def("record",
           [](network::Recorder& self, std::string_view name, const std::map<std::string, Index>& values,
              const std::map<std::string, Numbers>& constants) {
             network::Operands operands;
             for (const auto& [argument, value] : values) operands[argument] = {.value = value};
             for (const auto& [argument, numbers] : constants) {
               operands[argument] = {.shape = {numbers.shape_ptr(), numbers.shape_ptr() + numbers.ndim()},
                                     .numbers = {numbers.data(), numbers.data() + numbers.size()}};
             }
             return self.record(name, operands);
           })
      .def("returns", &network::Recorder::returns)
      .def("read_later", &network::Recorder::read_later)
      .def("finish", [](network::Recorder& self) { return std::move(self).finish(); });
}

}  // namespace incompat::python
