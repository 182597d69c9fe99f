/// Everything in incompat::core. The model runtimes have headers of their own, in incompat/runtimes/.
#pragma once

#include "incompat/analysis/finding.hpp"
#include "incompat/attribution/hsic.hpp"
#include "incompat/forms/structured_form.hpp"
#include "incompat/render/render.hpp"
#include "incompat/study/report.hpp"
