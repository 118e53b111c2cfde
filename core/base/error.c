#include "core/base/error.h"

mdp_fault *error_add(mdp_error *error, mdp_code code, const char *field, const char *message) {
    if (error->count++ >= MDP_MAX_FAULTS) {
        return nullptr;
    }
    mdp_fault *fault = &error->faults[error->count - 1];
    *fault = (mdp_fault){code, message, field, MDP_NONE, MDP_NONE, MDP_NONE, MDP_NONE, MDP_NONE, 0};
    return fault;
}

mdp_code error_add_at(mdp_error *error, mdp_code code, const char *field, const char *message,
                      int32_t state, int32_t action) {
    mdp_fault *fault = error_add(error, code, field, message);
    if (fault) {
        fault->state = state;
        fault->action = action;
    }
    return code;
}

mdp_code error_add_invalid(mdp_error *error, const char *field, double found, const char *message) {
    mdp_fault *fault = error_add(error, MDP_INVALID_ARGUMENT, field, message);
    if (fault) {
        fault->found = found;
    }
    return MDP_INVALID_ARGUMENT;
}

mdp_code error_finish(mdp_error *error, mdp_code code) {
    if (code == MDP_OUT_OF_MEMORY || code == MDP_STOPPED) {
        error->count = 0;
        error_add(error, code, nullptr,
                  code == MDP_STOPPED ? "stopped before there was a result"
                                      : "the memory budget was exceeded");
    }
    return code;
}
