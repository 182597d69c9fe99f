/// The files of assets/, which the build compiles in.
#pragma once

#include <string_view>

namespace incompat::embedded {

std::string_view page_html();
std::string_view page_css();
std::string_view page_js();

}  // namespace incompat::embedded
