/* Random models of hundreds of states or more, whose structures exercise different solver paths. */
#pragma once

#include "core/mdp.h"
#include "tests/unit/solvers/support/property_test.h"

typedef enum {
    STRUCTURE_CHAIN,      /* a slowly mixing random walk in one dimension */
    STRUCTURE_GRID,       /* and in two */
    STRUCTURE_CYCLE,      /* periodic */
    STRUCTURE_ACYCLIC,    /* each state is a component */
    STRUCTURE_SPARSE,     /* mixes fast, and fills in when factorised */
    STRUCTURE_WIDE,       /* long rows */
    STRUCTURE_CLUSTERS,   /* nearly decomposable */
    STRUCTURE_MULTICHAIN, /* many closed classes, and transient states */
    STRUCTURE_SHARED,     /* many pairs for each row */
    STRUCTURE_COUNT,
} ModelStructure;

/* All rewards are negative. If `ends`, a proper policy exists. States are randomly permuted in half
 * of the cases. Sets the case description. */
mdp_model *structured_model_generate(Rng *rng, ModelStructure structure, int32_t states, bool ends);
