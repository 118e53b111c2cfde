#pragma once

#include "core/solvers/solver.h"

extern const Criterion DISCOUNTED_CRITERION, TOTAL_CRITERION, AVERAGE_CRITERION,
    RELATIVE_VALUE_CRITERION;
