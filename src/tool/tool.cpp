#include "incompat/tool/tool.hpp"

#include <cstdio>

#include "io/encoding.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "tool/commands.hpp"

namespace incompat::tool {
namespace {

int fail(int status, std::string_view message) {
  std::fputs(fmt::format("incompat: {}\n", detail::printable(message)).c_str(), stderr);
  return status;
}

}  // namespace

void Host::export_model(const std::string& /*name*/, const std::filesystem::path& /*file*/, const Shape& /*size*/) {
  detail::refuse("only the Python package can export. Install it, and run: python -m incompat export NAME FILE.pt");
}

int run(const std::vector<std::string>& arguments, Host& host) {
  try {
    Arguments parsed;
    if (const auto status = parse(arguments, parsed)) return *status;
    detail::require_known_encoding(parsed.encoding);
    const std::map<std::string, int (*)(const Arguments&, Host&)> commands{
        {"demo", run_demo},       {"report", run_report},     {"analyze", run_analyze},
        {"explain", run_explain}, {"evaluate", run_evaluate}, {"merge", run_merge},
        {"hsic", run_hsic},       {"export", run_export},     {"combine", run_combine}};
    const int status = commands.at(parsed.command)(parsed, host);
    return std::fflush(stdout) == 0 ? status : fail(1, "cannot write to standard output.");
  } catch (const InvalidInput& error) {
    return fail(2, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1, "out of memory. Use a smaller --batch, or fewer features or draws.");
  } catch (const std::system_error& error) {
    return fail(1, fmt::format("{}. Nothing that was finished is lost; run the command again once that is mended.",
                               error.what()));
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}

}  // namespace incompat::tool
