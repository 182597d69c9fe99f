/// Forwards to the headers that replace this one.
#pragma once

#include "methods/built_in.hpp"
#include "metrics/measure.hpp"
#include "registry/by_name.hpp"
#include "scores/score.hpp"
#include "scores/work.hpp"
