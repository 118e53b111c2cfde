#include "core/graph/state_classes.h"

#include "core/graph/components.h"

#include <math.h>

/* `classes` is final for all downstream components, and STATE_IMPROPER_TRANSIENT for this one. */
static bool reaches_proper_state(const CsrView *matrix, int32_t state, const StateClass *classes) {
    int32_t row = csr_view_get_row(matrix, state);
    for (int32_t k = matrix->rows->start[row]; k < matrix->rows->start[row + 1]; k++) {
        if (classes[matrix->rows->next[k]] <= STATE_TRANSIENT) {
            return true;
        }
    }
    return false;
}

mdp_code classify_states(const mdp_context *context, const mdp_model *model, const int32_t *policy,
                         const double *value, double tolerance, StateClass *classes,
                         int32_t *improper_count) {
    SCOPED_ARENA arena = {.context = context};
    CsrView matrix = create_policy_matrix(&arena, model, policy);
    Components components;
    RETURN_IF_ERROR(components_find(&arena, &matrix, &components));
    for (int32_t state = 0; state < model->size; state++) {
        classes[state] = STATE_IMPROPER_TRANSIENT;
    }
    *improper_count = 0;
    for (int32_t index = 0; index < components.count; index++) {
        bool is_closed = components.is_closed[index];
        StateClass result = is_closed ? STATE_ZERO_REWARD_RECURRENT : STATE_IMPROPER_TRANSIENT;
        for (int32_t i = components.start[index]; i < components.start[index + 1]; i++) {
            int32_t state = components.states[i];
            if (is_closed
                    ? model->reward[policy[state]] != 0 || (value && fabs(value[state]) > tolerance)
                    : reaches_proper_state(&matrix, state, classes)) {
                result = is_closed ? STATE_IMPROPER_RECURRENT : STATE_TRANSIENT;
            }
        }
        for (int32_t i = components.start[index]; i < components.start[index + 1]; i++) {
            classes[components.states[i]] = result;
            *improper_count += result == STATE_IMPROPER_RECURRENT;
        }
    }
    return MDP_OK;
}
