#include "incompat/attribution/hsic.hpp"

#include "common.hpp"

namespace incompat::python {

using namespace nb::literals;  // NOLINT(google-build-using-namespace): nanobind's argument names

void bind_hsic(nb::module_& module) {
  nb::class_<Hsic>(module, "Hsic")
      .def(
          "__init__",
          [](Hsic* self, Matrix inputs, const Matrix& outputs, const std::string& kernel,
             std::optional<double> input_width, bool centred, std::optional<double> output_width) {
            new (self) Hsic(std::move(inputs), outputs,
                            {input_kernel_named(kernel), input_width.value_or(1), centred, output_width, !input_width});
          },
          "inputs"_a, "outputs"_a, "kernel"_a, "input_width"_a.none(), "centred"_a, "output_width"_a.none(),
          WithoutGil())
      .def("effects", &Hsic::effects, WithoutGil())
      .def("interactions", &Hsic::interactions, WithoutGil())
      .def(
          "total", [](const Hsic& self, const std::vector<Index>& subset) { return self.total(subset); }, WithoutGil())
      .def(
          "term", [](const Hsic& self, const std::vector<Index>& subset) { return self.term(subset); }, WithoutGil())
      .def("warning", [](const Hsic& self) { return self.warning(spelling()); })
      .def("misfit", [](const Hsic& self) { return self.misfit(spelling()); })
      .def("choice", [](const Hsic& self) { return self.choice(spelling()); })
      .def("kernels",
           [](const Hsic& self) {
             std::vector<std::pair<std::string, double>> all;
             for (const ColumnKernel& column : self.kernels()) all.emplace_back(to_string(column.kernel), column.width);
             return all;
           })
      .def("output_width", &Hsic::output_width);
}

}  // namespace incompat::python
