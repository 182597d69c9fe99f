#include "common.hpp"
#include "incompat/analysis/finding.hpp"
#include "incompat/attribution/hsic.hpp"
#include "incompat/forms/structured_form.hpp"
#include "support/require.hpp"

namespace incompat::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace): nanobind's argument names

std::vector<QuadraticForm> plain_forms(const std::vector<SampledForm>& forms) {
  std::vector<QuadraticForm> plain;
  plain.reserve(forms.size());
  for (const SampledForm& form : forms) plain.push_back(form.form());
  return plain;
}

SampledForm from_structure(Vector b, double c, Vector diagonal, Matrix columns, Vector weights,
                           const std::optional<Eigen::SparseMatrix<double>>& sparse,
                           const std::optional<std::function<Vector(const Vector&)>>& product,
                           Vector product_diagonal) {
  StructuredMatrix A{.diagonal = std::move(diagonal),
                     .columns = std::move(columns),
                     .weights = std::move(weights),
                     .product_diagonal = std::move(product_diagonal)};
  if (sparse) A.sparse = *sparse;
  if (product) A.product = from_python(*product);
  return structured_form(std::move(A), std::move(b), c);
}

void bind_form(nb::module_& module) {
  nb::class_<SampledForm>(module, "Form")
      .def_static(
          "from_matrices",
          [](Matrix A, Vector b, double c, double rounding) -> SampledForm {
            return QuadraticForm::from_matrices(std::move(A), std::move(b), c, rounding);
          },
          WithoutGil())
      .def_static(
          "from_draws",
          [](Matrix G, Vector y, Vector weights, Index rows, std::vector<std::int64_t> groups, double rounding) {
            return SampledForm::from_draws(
                {std::move(G), std::move(y), std::move(weights), rows, std::move(groups), rounding});
          },
          WithoutGil())
      .def_static("from_structure", from_structure, "b"_a, "c"_a, "diagonal"_a, "columns"_a, "weights"_a,
                  "sparse"_a.none(), "product"_a.none(), "product_diagonal"_a, WithoutGil())
      .def_static("load", read_form, WithoutGil())
      .def_static(
          "sum",
          [](const std::vector<SampledForm>& forms, const Vector& weights) -> SampledForm {
            return weighted_sum(plain_forms(forms), weights);
          },
          WithoutGil())
      .def(
          "save", [](const SampledForm& self, const std::filesystem::path& path) { write_form(path, self); },
          WithoutGil())
      .def("dimension", [](const SampledForm& self) { return self.form().dimension(); })
      .def(
          "A", [](const SampledForm& self) -> Matrix { return self.form().A(); }, WithoutGil())
      .def("b", [](const SampledForm& self) -> Vector { return self.form().b(); })
      .def("c", [](const SampledForm& self) { return self.form().c(); })
      .def(
          "optimum", [](const SampledForm& self) -> Vector { return self.form().optimum(); }, WithoutGil())
      .def("minimum", [](const SampledForm& self) { return self.form().minimum(); })
      .def("minimum_estimate", estimate_minimum, WithoutGil())
      .def("gain", [](const SampledForm& self) { return self.form().gain(); })
      .def("rank", [](const SampledForm& self) { return self.form().rank(); })
      .def("draws", &SampledForm::draws)
      .def("score", [](const SampledForm& self, const Vector& phi) { return self.form()(phi); })
      .def("regret", [](const SampledForm& self, const Vector& phi) { return self.form().regret(phi); })
      .def(
          "restricted",
          [](const SampledForm& self, const Matrix& basis) -> SampledForm { return self.form().restricted(basis); },
          WithoutGil())
      .def(
          "best_convex_weights", [](const SampledForm& self) { return best_convex_weights(self.form()); },
          WithoutGil());
  module.def(
      "set_index", [](const std::vector<SampledForm>& forms) { return set_index(plain_forms(forms)); }, WithoutGil());
}

void bind_parts(nb::module_& module) {
  nb::class_<Estimate>(module, "Estimate", "A value with its sampling bias removed, and a 95% interval.")
      .def_ro("value", &Estimate::value)
      .def_ro("low", &Estimate::low)
      .def_ro("high", &Estimate::high)
      .def("__repr__", [](const Estimate& self) {
        return fmt::format("{:.4g} (95%: {:.4g} to {:.4g})", self.value, self.low, self.high);
      });
  nb::class_<Mode>(module, "Mode", "One solution of A1 v = mu (A1 + A2) v, and its part of the index.")
      .def_ro("mu", &Mode::mu)
      .def_ro("eigenvalue", &Mode::lambda, "mu / (1 - mu), the paper's lambda")
      .def_ro("beta1", &Mode::beta1)
      .def_ro("beta2", &Mode::beta2)
      .def_ro("contribution", &Mode::contribution)
      .def("__repr__", [](const Mode& self) {
        return fmt::format("Mode(mu={:.4g}, contribution={:.4g})", self.mu, self.contribution);
      });
  nb::class_<Band>(module, "Band", "Neighbouring modes whose eigenvalues cannot be told apart.")
      .def_ro("mu_low", &Band::mu_low)
      .def_ro("mu_high", &Band::mu_high)
      .def_ro("first_mode", &Band::first_mode)
      .def_ro("modes", &Band::modes)
      .def_ro("contribution", &Band::contribution)
      .def_ro("picture", &Band::picture);
  nb::class_<FrontierPoint>(module, "FrontierPoint",
                            "The best that one attribution can do on both metrics, for one weight.")
      .def_ro("weight", &FrontierPoint::weight)
      .def_ro("scores", &FrontierPoint::scores)
      .def_ro("corrected", &FrontierPoint::corrected);
}

void bind_finding(nb::module_& module) {
  nb::class_<Finding>(module, "Incompatibility", "How far two metrics are from sharing an optimum, and where.")
      .def_prop_ro(
          "index", [](const Finding& self) { return self.plain.index; }, "min(Q1 + Q2) - min Q1 - min Q2, uncorrected")
      .def_prop_ro("relative_index", [](const Finding& self) { return self.plain.relative_index; })
      .def_prop_ro("pattern_index", [](const Finding& self) { return self.plain.pattern_index; })
      .def_prop_ro("gain_kept", [](const Finding& self) { return self.plain.gain_kept; })
      .def_prop_ro("modes", [](const Finding& self) { return self.plain.modes; })
      .def_prop_ro("remainder", [](const Finding& self) { return self.plain.remainder; })
      .def_prop_ro("converged", [](const Finding& self) { return self.plain.converged && self.plain.modes_converged; })
      .def_prop_ro("verdict", [](const Finding& self) { return to_string(self.verdict); })
      .def_ro("estimate", &Finding::index, "of the index; None when nothing was sampled")
      .def_ro("relative_estimate", &Finding::relative_index)
      .def_ro("pattern_estimate", &Finding::pattern_index)
      .def_ro("underdetermined", &Finding::underdetermined)
      .def_ro("feature_map", &Finding::feature_map)
      .def_ro("bands", &Finding::bands)
      .def_ro("frontier", &Finding::frontier)
      .def(
          "mode_vector", [](const Finding& self, Index mode) { return self.plain.mode_vector(mode); }, "mode"_a)
      .def(
          "best_attribution", [](const Finding& self, double weight) { return self.plain.best_attribution(weight); },
          "weight"_a, "The minimiser of weight * Q1 + (1 - weight) * Q2.")
      .def("__repr__", [](const Finding& self) {
        return fmt::format("Incompatibility({}, index={:.4g}, relative_index={:.4g})", to_string(self.verdict),
                           self.plain.index, self.plain.relative_index);
      });
  module.def(
      "assess",
      [](const SampledForm& first, const SampledForm& second, double negligible) {
        return assess(first, second, {.negligible = negligible});
      },
      WithoutGil());
}

void bind_hsic(nb::module_& module) {
  nb::class_<Hsic>(module, "Hsic")
      .def(
          "__init__",
          [](Hsic* self, Matrix inputs, const Matrix& outputs, const std::string& kernel, double input_width,
             bool centred, std::optional<double> output_width) {
            new (self)
                Hsic(std::move(inputs), outputs, {input_kernel_named(kernel), input_width, centred, output_width});
          },
          "inputs"_a, "outputs"_a, "kernel"_a, "input_width"_a, "centred"_a, "output_width"_a.none(), WithoutGil())
      .def("effects", &Hsic::effects, WithoutGil())
      .def("interactions", &Hsic::interactions, WithoutGil())
      .def(
          "total", [](const Hsic& self, const std::vector<Index>& subset) { return self.total(subset); }, WithoutGil())
      .def(
          "term", [](const Hsic& self, const std::vector<Index>& subset) { return self.term(subset); }, WithoutGil())
      .def("warning", &Hsic::warning)
      .def("output_width", &Hsic::output_width);
}

}  // namespace

void bind_forms(nb::module_& module) {
  bind_parts(module);
  bind_form(module);
  bind_finding(module);
  bind_hsic(module);
}

}  // namespace incompat::python
