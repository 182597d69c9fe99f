#include "common.hpp"
#include "forms/curvature.hpp"
#include "forms/snapshot.hpp"
#include "incompat/analysis/finding.hpp"
#include "incompat/forms/structured_form.hpp"
#include "support/require.hpp"

namespace incompat::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace): nanobind's argument names

/// Drops the draws, which a snapshot of the plain form needs only if its matrix is a product with them.
SampledForm without_spare_draws(const SampledForm& form) {
  const StructuredMatrix* parts = detail::curvature_of(form.form()).structure();
  return parts != nullptr && parts->product ? form : SampledForm(form.form());
}

std::vector<QuadraticForm> plain_forms(const std::vector<SampledForm>& forms) {
  std::vector<QuadraticForm> plain;
  plain.reserve(forms.size());
  for (const SampledForm& form : forms) plain.push_back(form.form());
  return plain;
}

SampledForm from_structure(Vector b, double c, Vector diagonal, Matrix columns, Vector weights,
                           const std::optional<Eigen::SparseMatrix<double>>& sparse,
                           const std::optional<std::function<Vector(const Vector&)>>& product, Vector product_diagonal,
                           double rounding) {
  StructuredMatrix A{.diagonal = std::move(diagonal),
                     .columns = std::move(columns),
                     .weights = std::move(weights),
                     .product_diagonal = std::move(product_diagonal),
                     .rounding = rounding};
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
                  "sparse"_a.none(), "product"_a.none(), "product_diagonal"_a, "rounding"_a, WithoutGil())
      .def_static("load", read_form, nb::arg("path"), nb::arg("encoding") = "", WithoutGil())
      .def_static("from_snapshot",
                  [](const nb::bytes& bytes) {
                    const std::string_view view(bytes.c_str(), bytes.size());
                    const nb::gil_scoped_release released;
                    return detail::decode_snapshot(view);
                  })
      .def("snapshot",
           [](const SampledForm& self) {
             std::string bytes;
             {
               const nb::gil_scoped_release released;
               bytes = detail::encode_snapshot(self);
             }
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("without_spare_draws", without_spare_draws)
      .def("with_rounding", &SampledForm::with_rounding)
      .def_static(
          "sum",
          [](const std::vector<SampledForm>& forms, const Vector& weights) -> SampledForm {
            return weighted_sum(forms, weights);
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
      .def("restricted", &SampledForm::restricted, WithoutGil())
      .def(
          "best_mixture",
          [](const SampledForm& self, const Matrix& basis) {
            return best_convex_weights(self.form().restricted(basis));
          },
          WithoutGil());
  module.def(
      "set_index", [](const std::vector<SampledForm>& forms) { return set_index(plain_forms(forms)); }, WithoutGil());
}

/// Adds one batch of draws, which come as from_draws takes them.
void add_batch(SampledFormBuilder& builder, const Matrix& G, const Vector& y, const Vector& weights, Index rows,
               const std::vector<std::int64_t>& groups) {
  const Index draws = G.rows() / rows;
  detail::require(G.rows() == y.size(), "G has {} rows, but y has {} targets. Their sizes must agree.", G.rows(),
                  y.size());
  detail::require((weights.size() == 0 || weights.size() == draws) && (groups.empty() || std::ssize(groups) == draws),
                  "a batch has {} draws, {} weights and {} group labels. Give one of each for each draw.", draws,
                  weights.size(), groups.size());
  for (Index i = 0; i < draws; ++i) {
    builder.add(Matrix(G.middleRows(i * rows, rows)), Vector(y.segment(i * rows, rows)),
                weights.size() == 0 ? 1 : weights[i], groups.empty() ? std::nullopt : std::optional(groups[i]));
  }
}

}  // namespace

void bind_forms(nb::module_& module) {
  bind_form(module);
  nb::class_<SampledFormBuilder>(module, "FormBuilder")
      .def(nb::init<Index, double>())
      .def("add", add_batch, WithoutGil())
      .def("build", &SampledFormBuilder::build, WithoutGil());
}

}  // namespace incompat::python
