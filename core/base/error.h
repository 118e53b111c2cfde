/* Filling an mdp_error. Each public call sets error->count to 0 first. */
#pragma once

#include "core/mdp.h"

/* Appends an error without a location and returns it, or nullptr past MDP_MAX_FAULTS. */
mdp_fault *error_add(mdp_error *error, mdp_code code, const char *field, const char *message);
/* Appends an error at a state and an action, either of which may be MDP_NONE, and returns `code`.
 */
mdp_code error_add_at(mdp_error *error, mdp_code code, const char *field, const char *message,
                      int32_t state, int32_t action);
/* Appends an MDP_INVALID_ARGUMENT error for `field`, whose value is `found`, and returns that code.
 */
mdp_code error_add_invalid(mdp_error *error, const char *field, double found, const char *message);
/* Ends a public call: adds the message for MDP_OUT_OF_MEMORY or MDP_STOPPED, and returns `code`. */
mdp_code error_finish(mdp_error *error, mdp_code code);

/* Adds an error without a state or an action, and returns `code`. */
static inline mdp_code error_report(mdp_error *error, mdp_code code, const char *field,
                                    const char *message) {
    return error_add_at(error, code, field, message, MDP_NONE, MDP_NONE);
}

/* mdp_should_stop as a status: MDP_STOPPED or MDP_OK. */
static inline mdp_code check_cancellation(const mdp_context *context, size_t work) {
    return mdp_should_stop(context, work) ? MDP_STOPPED : MDP_OK;
}

/* Returns the mdp_code of `call` from the enclosing function, unless it is MDP_OK. */
#define RETURN_IF_ERROR(call)                                                                      \
    do {                                                                                           \
        mdp_code call_code = (call);                                                               \
        if (call_code != MDP_OK) {                                                                 \
            return call_code;                                                                      \
        }                                                                                          \
    } while (false)
