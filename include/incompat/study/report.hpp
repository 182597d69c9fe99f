/// A released path, which forwards to the header's room.
#pragma once

#include "incompat/run/report.hpp"
