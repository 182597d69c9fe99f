#include <chrono>
#include <system_error>

#include "common.hpp"
#include "io/file.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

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

/// The core's remedies name the tool's flags. Here --max-samples is the argument max_samples.
std::string with_keywords(std::string text) {
  for (std::size_t at = text.find("--"); at != std::string::npos; at = text.find("--", at + 1)) {
    const std::size_t end = std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at), text.size());
    if (at == 0 || (text[at - 1] != ' ' && text[at - 1] != '(') || end == at + 2) continue;
    std::string name = text.substr(at + 2, end - at - 2);
    std::ranges::replace(name, '-', '_');
    text.replace(at, end - at, "`" + name + "`");
  }
  return text;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidInput& error) {
    PyErr_SetString(invalid_input_type().ptr(), with_keywords(detail::as_utf8(error.what())).c_str());
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), detail::as_utf8(error.what())).ptr());
  }
}

}  // namespace

nb::object invalid_input_type() { return nb::module_::import_("incompat._arrays").attr("InvalidInput"); }

}  // namespace incompat::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  namespace nb = nanobind;
  nb::set_leak_warnings(false);  // a notebook keeps results alive until it exits
  nb::register_exception_translator(incompat::python::translate);
  incompat::detail::interrupt_check = incompat::python::check_signals;
  module.def("version", incompat::version);
  module.def("write_file", [](const std::filesystem::path& path, const nb::bytes& bytes) {
    incompat::detail::write_file(path, {bytes.c_str(), bytes.size()});
  });
  incompat::python::bind_forms(module);
  incompat::python::bind_rules(module);
  incompat::python::bind_models(module);
  incompat::python::bind_studies(module);
}
