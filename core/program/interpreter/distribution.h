/* The outcomes of a draw with given parameters. */
#pragma once

#include "core/program/interpreter/workspace.h"

/* Start from zeros. It serves one draw. */
typedef struct {
    double first;              /* outcome i is first + i */
    NumberArray probabilities; /* they sum to 1, and some may be 0; none if the episode ends */
    NumberArray parameters;    /* the guard and the parameters that were tabulated */
} Distribution;

/* These take a lane of the kernel whose outputs are the draw's guard and parameters, which have
 * passed the draw's checks. */

/* At least about as many as there are outcomes. */
double distribution_estimate_size(const Draw *draw, const Workspace *parameters, int32_t lane);
/* The estimate must be within MAX_LENGTH. Repeating the same parameters costs nothing. */
[[nodiscard]] mdp_code distribution_tabulate(const mdp_context *context, const Draw *draw,
                                             const Workspace *parameters, int32_t lane,
                                             Distribution *distribution);
void distribution_free(Distribution *distribution);
