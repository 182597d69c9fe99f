#include <chrono>

#include "common.hpp"
#include "io/file.hpp"
#include "support/interrupt.hpp"

namespace incompat::python {
namespace {

/// Taking the interpreter's lock may wait for another thread, so it is done only now and then.
void check_signals() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point last;
  if (Clock::now() - last < std::chrono::milliseconds(50)) return;
  last = Clock::now();
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace
}  // namespace incompat::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  namespace nb = nanobind;
  nb::set_leak_warnings(false);  // a notebook keeps results alive until it exits
  incompat::detail::interrupt_check = incompat::python::check_signals;
  module.def("version", incompat::version);
  module.def("write_file", [](const std::filesystem::path& path, const nb::bytes& bytes) {
    incompat::detail::write_file(path, {bytes.c_str(), bytes.size()});
  });
  incompat::python::bind_errors(module);
  incompat::python::bind_findings(module);
  incompat::python::bind_results(module);  // after the findings, from which some of its classes derive
  incompat::python::bind_forms(module);
  incompat::python::bind_hsic(module);
  incompat::python::bind_rules(module);
  incompat::python::bind_models(module);
  incompat::python::bind_trunks(module);
  incompat::python::bind_inputs(module);
  incompat::python::bind_games(module);
  incompat::python::bind_studies(module);
  incompat::python::bind_entries(module);
  incompat::python::bind_scores(module);
  incompat::python::bind_comparison(module);
  incompat::python::bind_tool(module);
}
