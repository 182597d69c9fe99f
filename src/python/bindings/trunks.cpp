// The recorder, to which _models/_torch/_trunk.py reports the operators that a module runs.
#include <nanobind/stl/string_view.h>

#include "accel/accelerate.hpp"
#include "common.hpp"

namespace incompat::python {

void bind_trunks(nb::module_& module) {
  namespace accel = detail::accel;
  using Numbers = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

  nb::class_<accel::Trunk>(module, "Trunk").def_ro("operators", &accel::Trunk::operators);
  nb::class_<accel::Recorder>(module, "Recorder")
      .def("__init__",
           [](accel::Recorder* self, Index channels, Index height, Index width) {
             new (self) accel::Recorder({channels, height, width}, accel::Scope::kDenseLayers);
           })
      .def("record",
           [](accel::Recorder& self, std::string_view name, const std::map<std::string, Index>& values,
              const std::map<std::string, Numbers>& constants) {
             accel::Operands operands;
             for (const auto& [argument, value] : values) operands[argument] = {.value = value};
             for (const auto& [argument, numbers] : constants) {
               operands[argument] = {.shape = {numbers.shape_ptr(), numbers.shape_ptr() + numbers.ndim()},
                                     .numbers = {numbers.data(), numbers.data() + numbers.size()}};
             }
             return self.record(name, operands);
           })
      .def("note_result", &accel::Recorder::note_result)
      .def("note_outside_read", &accel::Recorder::note_outside_read)
      .def("finish", [](accel::Recorder& self) { return std::move(self).finish(); });
}

}  // namespace incompat::python
