#pragma once

#include <cstdint>
#include <incompat/error.hpp>
#include <string_view>

/// Each target defines this. It may return or throw InvalidInput; anything else is a finding.
void parse(std::string_view bytes);
