/// A released path, which forwards to the rooms that now have its functions.
#pragma once

#include "incompat/render/figure.hpp"
#include "incompat/run/report.hpp"
