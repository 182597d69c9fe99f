// The results of `incompatibility` and `set_index`.
#include "common.hpp"
#include "incompat/analysis/sets.hpp"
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

/// The fields that the jackknife computes. A pickle stores them, so that loading it need not run the jackknife again.
using SampledFields =
    Fields<&Finding::index, &Finding::relative_index, &Finding::pattern_index, &Finding::gain_kept,
           &Finding::underdetermined, &Finding::verdict, &Finding::bands, &Finding::corrected_contributions,
           &Finding::frontier, &Finding::feature_map, &Finding::map_from_halves, &Finding::pictures_are_noise,
           &Finding::starved, &Finding::within_rounding, &Finding::intervals_withheld, &Finding::joint_share,
           &Finding::joint_estimate, &Finding::band_estimates, &Finding::index_pseudo_values,
           &Finding::joint_pseudo_values>;

void bind_parts(nb::module_& module) {
  plain_class<Estimate, &Estimate::value, &Estimate::low, &Estimate::high>(
      module, "Estimate", "A value with its sampling bias removed, and a 95% interval.")
      .def_ro("value", &Estimate::value)
      .def_ro("low", &Estimate::low)
      .def_ro("high", &Estimate::high)
      .def("__repr__", [](const Estimate& self) {
        return fmt::format("{:.4g} (95%: {:.4g} to {:.4g})", self.value, self.low, self.high);
      });
  plain_class<Mode, &Mode::mu, &Mode::lambda, &Mode::beta1, &Mode::beta2, &Mode::contribution, &Mode::paper_beta1,
              &Mode::paper_beta2>(module, "Mode", "One solution of A1 v = mu (A1 + A2) v, and its part of the index.")
      .def_ro("mu", &Mode::mu)
      .def_ro("eigenvalue", &Mode::lambda, "mu / (1 - mu), the paper's lambda")
      .def_ro("beta1", &Mode::beta1)
      .def_ro("beta2", &Mode::beta2)
      .def_ro("contribution", &Mode::contribution)
      .def_ro("paper_beta1", &Mode::paper_beta1, "the paper's own, for v' A2 v = 1; None unless A2 is definite")
      .def_ro("paper_beta2", &Mode::paper_beta2)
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
  plain_class<Change, &Change::index, &Change::joint_share>(module, "Change", "Differences between two pairs.")
      .def_ro("index", &Change::index)
      .def_ro("joint_share", &Change::joint_share)
      .def("__repr__", [](const Change& self) {
        return nb::str("Change(index={!r}, joint_share={!r})").format(self.index, self.joint_share);
      });
  plain_class<FrontierPoint, &FrontierPoint::balance, &FrontierPoint::weight, &FrontierPoint::scores,
              &FrontierPoint::corrected>(module, "FrontierPoint",
                                         "The best that one attribution can do on both metrics, for one weight.")
      .def_ro("weight", &FrontierPoint::weight, "the first metric's, on the forms as they were given")
      .def_ro("balance", &FrontierPoint::balance, "the first metric's weight after both are scaled to equal trace")
      .def_ro("scores", &FrontierPoint::scores)
      .def_ro("corrected", &FrontierPoint::corrected, "the scores that hold on new draws")
      .def("__repr__", [](const FrontierPoint& self) {
        return fmt::format("FrontierPoint(weight={:.4g}, scores={::.4g})", self.weight, self.scores);
      });
}

void bind_finding(nb::module_& module) {
  // Only pickles hold this enumeration. The attribute `verdict` is a word.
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
      .def_ro("joint_share", &Finding::joint_share,
              "the most of the two gains that one attribution keeps; None if one has no gain")
      .def_ro("joint_estimate", &Finding::joint_estimate)
      .def_ro("band_estimates", &Finding::band_estimates, "of each band's contribution; empty where `estimate` is None")
      .def_ro("underdetermined", &Finding::underdetermined)
      .def_ro("feature_map", &Finding::feature_map)
      .def_ro("bands", &Finding::bands)
      .def_ro("frontier", &Finding::frontier)
      .def(
          "mode_vector", [](const Finding& self, Index mode) { return self.plain.mode_vector(mode); }, "mode"_a,
          "One mode's vector.\n\nParameters\n----------\nmode : int\n    Its position in `modes`.")
      .def(
          "mode_vectors", [](const Finding& self) -> Rows { return self.plain.mode_vectors().transpose(); },
          "One in each row, with v' (A1 + A2) v = 1.")
      .def(
          "paper_vectors",
          [](const Finding& self) -> Rows {
            const Matrix vectors = self.plain.paper_vectors();
            detail::require(vectors.size() > 0 || self.plain.modes.empty(),
                            "the paper's vectors need a second form whose A is definite. Use mode_vectors.");
            return vectors.transpose();
          },
          "One in each row, with v' A2 v = 1.")
      .def(
          "change_from", [](const Finding& self, const Finding& other) { return change(other, self); }, "other"_a,
          "This pair's index and joint share minus the other's, with paired intervals.\n\n"
          "Parameters\n----------\nother : Incompatibility\n    The pair to compare with.")
      .def(
          "best_attribution", [](const Finding& self, double weight) { return self.plain.best_attribution(weight); },
          "weight"_a,
          "The minimiser of weight * Q1 + (1 - weight) * Q2.\n\n"
          "Parameters\n----------\nweight : float\n    The first metric's weight, from 0 to 1.")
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

void bind_set(nb::module_& module) {
  nb::class_<SetFinding>(module, "SetFinding")
      .def_ro("index", &SetFinding::index, "min(sum Q) - sum(min Q), on the forms as they were sampled")
      .def_ro("underdetermined", &SetFinding::underdetermined)
      .def_ro("parts", &SetFinding::parts, nb::rv_policy::copy, "each metric's regret at the joint optimum")
      .def_ro("corrected_parts", &SetFinding::corrected_parts, nb::rv_policy::copy)
      .def_ro("estimate", &SetFinding::estimate)
      .def_ro("joint_share", &SetFinding::joint_share)
      .def_ro("joint_estimate", &SetFinding::joint_estimate)
      .def_ro("conflicting", &SetFinding::conflicting, "the smallest subsets that conflict")
      .def_ro("all_subsets_tried", &SetFinding::all_subsets_tried)
      .def_prop_ro("verdict", [](const SetFinding& self) { return to_string(self.verdict); });
  module.def(
      "assess_set",
      [](const std::vector<SampledForm>& forms, double negligible) {
        return assess_set(forms, {.negligible = negligible});
      },
      WithoutGil());
}

}  // namespace

void bind_findings(nb::module_& module) {
  bind_parts(module);
  bind_finding(module);
  bind_set(module);
}

}  // namespace incompat::python
