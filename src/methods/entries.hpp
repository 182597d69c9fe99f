/// Forwards to the header that replaces this one.
#pragma once

#include "methods/built_in.hpp"
