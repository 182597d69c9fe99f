// Sums, multiples and restrictions of form files.
#include "io/array_file.hpp"
#include "io/file.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

namespace incompat::tool {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace): the tool is part of the project

Matrix basis_in(const std::string& path, const std::string& encoding) {
  const Array basis = read_array(path, encoding);
  if (basis.shape.size() == 1) return basis.values;
  require(basis.shape.size() == 2, "{} has shape {}. A basis has one row for each feature.", path,
          shape_text(basis.shape));
  return basis.matrix();
}

}  // namespace

int run_combine(const Arguments& arguments, Host& /*host*/) {
  require(extension_of(arguments.out) == ".npz", "--out must name a file that ends in .npz.");
  std::vector<SampledForm> forms;
  for (const std::string& path : arguments.paths) {
    std::error_code ignored;
    require(!std::filesystem::equivalent(path, arguments.out, ignored),
            "--out names one of the forms. Choose another file.");
    forms.push_back(read_form(path, arguments.encoding));
  }
  const std::vector<double> multiples = numbers_in(arguments.multiples, "--times");
  SampledForm form = weighted_sum(forms, Vector::Map(multiples.data(), std::ssize(multiples)));
  if (!arguments.basis.empty() || !arguments.offset.empty()) {
    require(!arguments.basis.empty(), "--offset needs --basis, whose columns span the attributions that are allowed.");
    const Vector offset = arguments.offset.empty() ? Vector() : read_array(arguments.offset, arguments.encoding).values;
    form = form.restricted(basis_in(arguments.basis, arguments.encoding), offset);
  }
  write_form(arguments.out, form);
  fmt::print("Wrote {}: {} features, {}\n", printable(arguments.out), form.form().dimension(),
             form.draws() == 0 ? "exact" : fmt::format("{} draws", form.draws()));
  return 0;
}

}  // namespace incompat::tool
