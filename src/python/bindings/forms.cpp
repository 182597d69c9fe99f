#include "common.hpp"
#include "forms/curvature.hpp"
#include "forms/snapshot.hpp"
#include "incompat/analysis/finding.hpp"
#include "incompat/attribution/hsic.hpp"
#include "incompat/forms/structured_form.hpp"
#include "support/require.hpp"

namespace incompat::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace): nanobind's argument names

/// Moves a struct's fields to and from a tuple, for pickle.
template <auto... Members>
struct Fields {
  template <class Struct>
  static nb::tuple of(const Struct& self) {
    return nb::make_tuple<nb::rv_policy::copy>(self.*Members...);
  }

  template <class Struct>
  static void assign(Struct& self, const nb::tuple& state) {
    std::size_t next = 0;
    ((self.*Members = nb::cast<std::remove_cvref_t<decltype(self.*Members)>>(state[next++])), ...);
  }
};

/// A class that is pickled as the listed fields, which must be all that it has.
template <class Struct, auto... Members>
nb::class_<Struct> plain_class(nb::module_& module, const char* name, const char* description) {
  return nb::class_<Struct>(module, name, description)
      .def("__getstate__", [](const Struct& self) { return Fields<Members...>::of(self); })
      .def("__setstate__",
           [](Struct& self, const nb::tuple& state) { Fields<Members...>::assign(*new (&self) Struct(), state); });
}

/// What the draws add to a pair's plain incompatibility. A copy takes these as they are, and so skips the jackknife.
using SampledFields =
    Fields<&Finding::index, &Finding::relative_index, &Finding::pattern_index, &Finding::gain_kept,
           &Finding::underdetermined, &Finding::verdict, &Finding::bands, &Finding::corrected_contributions,
           &Finding::frontier, &Finding::feature_map, &Finding::map_from_halves, &Finding::pictures_are_noise,
           &Finding::starved, &Finding::within_rounding, &Finding::intervals_withheld>;

/// The least that a snapshot needs to rebuild the plain form: no draws, unless its matrix is a product with them.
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
  plain_class<Estimate, &Estimate::value, &Estimate::low, &Estimate::high>(
      module, "Estimate", "A value with its sampling bias removed, and a 95% interval.")
      .def_ro("value", &Estimate::value)
      .def_ro("low", &Estimate::low)
      .def_ro("high", &Estimate::high)
      .def("__repr__", [](const Estimate& self) {
        return fmt::format("{:.4g} (95%: {:.4g} to {:.4g})", self.value, self.low, self.high);
      });
  plain_class<Mode, &Mode::mu, &Mode::lambda, &Mode::beta1, &Mode::beta2, &Mode::contribution>(
      module, "Mode", "One solution of A1 v = mu (A1 + A2) v, and its part of the index.")
      .def_ro("mu", &Mode::mu)
      .def_ro("eigenvalue", &Mode::lambda, "mu / (1 - mu), the paper's lambda")
      .def_ro("beta1", &Mode::beta1)
      .def_ro("beta2", &Mode::beta2)
      .def_ro("contribution", &Mode::contribution)
      .def("__repr__", [](const Mode& self) {
        return fmt::format("Mode(mu={:.4g}, contribution={:.4g})", self.mu, self.contribution);
      });
  plain_class<Band, &Band::mu_low, &Band::mu_high, &Band::first_mode, &Band::modes, &Band::contribution,
              &Band::picture>(module, "Band", "Neighbouring modes whose eigenvalues cannot be told apart.")
      .def_ro("mu_low", &Band::mu_low)
      .def_ro("mu_high", &Band::mu_high)
      .def_ro("first_mode", &Band::first_mode)
      .def_ro("modes", &Band::modes)
      .def_ro("contribution", &Band::contribution)
      .def_ro("picture", &Band::picture);
  plain_class<FrontierPoint, &FrontierPoint::balance, &FrontierPoint::weight, &FrontierPoint::scores,
              &FrontierPoint::corrected>(module, "FrontierPoint",
                                         "The best that one attribution can do on both metrics, for one weight.")
      .def_ro("weight", &FrontierPoint::weight)
      .def_ro("scores", &FrontierPoint::scores)
      .def_ro("corrected", &FrontierPoint::corrected);
}

void bind_finding(nb::module_& module) {
  nb::enum_<Verdict>(module, "Verdict")
      .value("conflict", Verdict::kConflict)
      .value("negligible", Verdict::kNegligible)
      .value("none_detected", Verdict::kNoneDetected)
      .value("too_few_draws", Verdict::kTooFewDraws);
  // _forms.py keeps the two forms in an attribute, and pickles the result through them.
  nb::class_<Finding>(module, "Incompatibility", "How far two metrics are from sharing an optimum, and where.",
                      nb::dynamic_attr())
      .def("_sampled_fields", [](const Finding& self) { return SampledFields::of(self); })
      .def_prop_ro(
          "index", [](const Finding& self) { return self.plain.index; }, "min(Q1 + Q2) - min Q1 - min Q2, uncorrected")
      .def_prop_ro("relative_index", [](const Finding& self) { return self.plain.relative_index; })
      .def_prop_ro("pattern_index", [](const Finding& self) { return self.plain.pattern_index; })
      .def_prop_ro(
          "level_share", [](const Finding& self) { return self.plain.level_share; },
          "the part of the index that is about the attribution's total; None when the index is 0")
      .def_prop_ro("gain_kept", [](const Finding& self) { return self.plain.gain_kept; })
      .def_prop_ro("modes", [](const Finding& self) { return self.plain.modes; })
      .def_prop_ro("remainder", [](const Finding& self) { return self.plain.remainder; })
      .def_prop_ro("converged", [](const Finding& self) { return self.plain.converged && self.plain.modes_converged; })
      .def_prop_ro("verdict", [](const Finding& self) { return to_string(self.verdict); })
      .def_ro("estimate", &Finding::index, "of the index; None when nothing was sampled, or as a probe's notice says")
      .def_ro("relative_estimate", &Finding::relative_index, "None too where the draws leave it undefined")
      .def_ro("pattern_estimate", &Finding::pattern_index, "None too where the draws leave it undefined")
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
        return fmt::format("Incompatibility({}, index={:.4g}, relative_index={:.4g}{})", to_string(self.verdict),
                           self.plain.index, self.plain.relative_index,
                           self.plain.converged ? "" : ", converged=False");
      });
  module.def("restore_finding", [](const SampledForm& first, const SampledForm& second, const nb::tuple& fields) {
    Finding finding = [&] {
      const nb::gil_scoped_release released;
      return Finding{.plain = incompatibility(first.form(), second.form())};
    }();
    SampledFields::assign(finding, fields);
    return finding;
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
      .def("warning", [](const Hsic& self) { return self.warning(spelling()); })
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
