#pragma once

#include <nanobind/eigen/dense.h>
#include <nanobind/eigen/sparse.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "incompat/io/array.hpp"
#include "incompat/model/model.hpp"
#include "support/calling_thread.hpp"

namespace incompat::python {

namespace nb = nanobind;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void bind_forms(nb::module_& module);
void bind_findings(nb::module_& module);
void bind_results(nb::module_& module);
void bind_hsic(nb::module_& module);
void bind_entries(nb::module_& module);
void bind_models(nb::module_& module);
void bind_games(nb::module_& module);
void bind_trunks(nb::module_& module);
void bind_inputs(nb::module_& module);
void bind_rules(nb::module_& module);
void bind_studies(nb::module_& module);
void bind_scores(nb::module_& module);
void bind_errors(nb::module_& module);
void bind_comparison(nb::module_& module);
void bind_tool(nb::module_& module);

/// Wraps an adapter from _adapter.py as a model.
[[nodiscard]] std::unique_ptr<Model> model_of(nb::object adapter, const std::string& description,
                                              std::string fingerprint);

/// Reads what a model or a game returned, which must have one row for each input.
[[nodiscard]] Outputs outputs_of(const Array& batch);

/// The adapter behind one of the package's models, or behind a copy of it with other weights.
[[nodiscard]] nb::object adapter_of(Model& model);

/// How messages write an argument: as a keyword, or as a flag while the package is the command.
[[nodiscard]] Spelling& spelling();

/// Throws the core's InvalidInput if this is the package's, and else returns.
void rethrow_if_invalid_input(const nb::python_error& error);

/// Runs Python code from the core, on the thread that called it. Its InvalidInput becomes ours, so that a run records
/// it and goes on.
template <class Call>
auto in_python(const Call& call) {
  return detail::on_calling_thread([&] {
    const nb::gil_scoped_acquire gil;
    try {
      return call();
    } catch (const nb::python_error& error) {
      rethrow_if_invalid_input(error);
      throw;
    }
  });
}

template <class Result, class... Arguments>
std::function<Result(Arguments...)> from_python(std::function<Result(Arguments...)> function) {
  return [function = std::move(function)](Arguments... arguments) {
    return in_python([&] { return function(arguments...); });
  };
}

}  // namespace incompat::python

/// An Array is a NumPy array of float64. Both directions copy.
template <>
struct nanobind::detail::type_caster<incompat::Array> {
  using Given = ndarray<const double, c_contig, device::cpu>;
  using Made = ndarray<numpy, double>;
  NB_TYPE_CASTER(incompat::Array, const_name("numpy.typing.NDArray[numpy.float64]"))

  bool from_python(handle source, uint8_t flags, cleanup_list* cleanup) {
    make_caster<Given> caster;
    if (!caster.from_python(source, flags, cleanup) || !caster.value.is_valid()) return false;
    value.shape.assign(caster.value.shape_ptr(), caster.value.shape_ptr() + caster.value.ndim());
    value.values =
        Eigen::Map<const incompat::Vector>(caster.value.data(), static_cast<incompat::Index>(caster.value.size()));
    return true;
  }

  static handle from_cpp(incompat::Array array, rv_policy /*policy*/, cleanup_list* cleanup) {
    const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
    auto* values = new incompat::Vector(std::move(array.values));
    const capsule owner(values, [](void* held) noexcept { delete static_cast<incompat::Vector*>(held); });
    return make_caster<Made>::from_cpp(Made(values->data(), shape.size(), shape.data(), owner), rv_policy::reference,
                                       cleanup);
  }
};
