/* An initial value and policy for a model of large diameter, such as a map with a goal. */
#pragma once

#include "core/sparse/csr.h"

typedef struct {
    double *value;   /* [size] */
    int32_t *policy; /* [size] */
    int32_t *order;  /* [size] the states by decreasing distance from a goal */
    /* Optional: an approximate value of `policy`, whose maxima replace absorbing states as goals.
     */
    const double *lower_bound;
} InitialEstimate;

bool model_has_absorbing_state(const mdp_model *model);

/* Fills the arrays of `estimate`. `predecessors` is that of state_graph.h. */
[[nodiscard]] mdp_code dijkstra_estimate_values(const mdp_context *context, const mdp_model *model,
                                                const mdp_rows *predecessors, double discount,
                                                const InitialEstimate *estimate);
