/* The columnar interpreter: runs a kernel on many lanes at once. */
#pragma once

#include "core/program/interpreter/kernel.h"

/* An error of the program at run time. Its message has a "{}" for each argument. */
typedef struct {
    mdp_code code;
    const char *message;
    Location location;
    double arguments[MAX_MESSAGE_ARGUMENTS];
    int32_t argument_count;
    int32_t state, action; /* a code and an index; MDP_NONE where unknown */
    bool has_next_code;
    int32_t next_code; /* of a state to describe after the message */
} Failure;

/* One thread's columns for one kernel. */
typedef struct {
    const Kernel *kernel;
    size_t lane_count;
    double *columns;   /* the registers, then the channels, then the two masks */
    double *is_active; /* after a run: 1 in each lane that reached the end, else 0 */
    double *has_ended; /* likewise, that terminated. A lane with neither was excluded. */
    Failure failure;
    int32_t failed_lane;
} Workspace;

/* For runs of up to `max_lanes` lanes. Does nothing if the workspace is already created. */
[[nodiscard]] mdp_code workspace_create_for(const mdp_context *context, const Kernel *kernel,
                                            int32_t max_lanes, Workspace *workspace);

[[nodiscard]] static inline mdp_code workspace_create(const mdp_context *context,
                                                      const Kernel *kernel, Workspace *workspace) {
    return workspace_create_for(context, kernel, kernel->lane_count, workspace);
}

void workspace_free(Workspace *workspace);
#define SCOPED_WORKSPACE [[gnu::cleanup(workspace_free)]] Workspace

/* Runs the first `lane_count` lanes, whose inputs the caller has written. On an error, returns its
 * code and sets `failure` and `failed_lane` for the first lane that has one. */
[[nodiscard]] mdp_code workspace_run(Workspace *workspace, int32_t period, int32_t lane_count);

/* An input, or any other register. */
static inline double *workspace_get_column(const Workspace *workspace, int32_t index) {
    return workspace->columns + ((size_t)index * workspace->lane_count);
}

static inline const double *workspace_get_output(const Workspace *workspace, int32_t index) {
    return workspace_get_column(workspace, workspace->kernel->outputs.items[index]);
}

static inline double *workspace_get_channel(const Workspace *workspace, int32_t channel) {
    return workspace_get_column(workspace, workspace->kernel->register_count + channel);
}

/* Writes inputs[count] to `lane_count` lanes from `lane` on, from input `first` on. */
static inline void workspace_set_inputs(const Workspace *workspace, int32_t lane,
                                        int32_t lane_count, int32_t first, const double *inputs,
                                        int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        double *column = workspace_get_column(workspace, first + i) + lane;
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): callers fill `count` inputs
        double input = inputs[i];
        for (int32_t k = 0; k < lane_count; k++) {
            column[k] = input;
        }
    }
}

/* Copies a lane's outputs, from `first` to before `end`. Adding 0 turns -0 into 0, so that equal
 * numbers have equal bits. */
static inline void workspace_read_outputs(const Workspace *workspace, int32_t lane, int32_t first,
                                          int32_t end, double *outputs) {
    for (int32_t i = first; i < end; i++) {
        outputs[i - first] = workspace_get_output(workspace, i)[lane] + 0.0;
    }
}
