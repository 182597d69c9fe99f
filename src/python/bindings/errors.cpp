// Errors between the core and Python, with their causes and remedies kept apart.
#include <system_error>

#include "common.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace incompat::python {
namespace {

/// The package's InvalidInput, which it hands over when it is imported. It is never released, since an error may still
/// be raised while the interpreter shuts down.
nb::handle& error_type() {
  static nb::handle type = PyExc_ValueError;
  return type;
}

std::string literal_of(const std::string& value) {
  if (value == "yes" || value == "no") return value == "yes" ? "True" : "False";
  return detail::parse_number(value) ? value : fmt::format("\"{}\"", value);
}

std::string as_keyword(const Argument& argument) {
  const std::string& name = argument.name;
  // These flags of the tool have no argument of the same name in Python.
  if (name == "resize" || name == "crop" || name == "mean" || name == "std") {
    return fmt::format("`preprocessing={{\"{}\": ...}}`", name);
  }
  if (name == "centre") return "`centred=True`";
  if (name == "ranks") return "each minus a half, over their number";
  if (argument.value.empty()) return fmt::format("`{}`", name);
  return fmt::format("`{}={}`", name, literal_of(argument.value));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidInput& error) {
    const auto spelled = [](const Phrase& phrase) { return detail::as_utf8(phrase.text(spelling())); };
    const nb::object raised = error_type()(spelled(error.cause()), spelled(error.remedy()));
    raised.attr("_by_model") = error.fault() == Fault::kModel;
    PyErr_SetObject(error_type().ptr(), raised.ptr());
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), detail::as_utf8(error.what())).ptr());
  }
}

}  // namespace

Spelling& spelling() {
  static Spelling chosen = as_keyword;
  return chosen;
}

void rethrow_if_invalid_input(const nb::python_error& error) {
  if (!error.matches(error_type())) return;
  const nb::handle raised = error.value();
  const auto text = [&](const char* name) { return Phrase(nb::str(nb::object(raised.attr(name))).c_str()); };
  throw InvalidInput(text("cause"), text("remedy"),
                     nb::cast<bool>(raised.attr("_by_model")) ? Fault::kModel : Fault::kArgument);
}

void bind_errors(nb::module_& module) {
  nb::register_exception_translator(translate);
  module.def("spelled", [](const std::string& name) { return spelling()({name, ""}); });
  module.def("set_error_type", [](const nb::type_object& type) { error_type() = type.inc_ref(); });
}

}  // namespace incompat::python
