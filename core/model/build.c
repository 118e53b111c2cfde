/* mdp_model_build: validates input arrays and assembles a model from them. */
#include "core/model/builder.h"

#include <stdcountof.h>

static mdp_code (*const STEPS[])(Builder *builder) = {
    builder_validate_structure, builder_compute_row_rewards, builder_sort_pairs,
    builder_mark_active_pairs,  builder_canonicalize_rows,   builder_validate_pairs,
    builder_store_pairs,        builder_store_outcomes,      builder_share_rows,
};

static mdp_code run_steps(Builder *builder) {
    for (size_t i = 0; i < countof(STEPS); i++) {
        RETURN_IF_ERROR(STEPS[i](builder));
        RETURN_IF_ERROR(check_cancellation(builder->context, (size_t)builder->data->pairs));
    }
    return MDP_OK;
}

mdp_code mdp_model_build(const mdp_context *context, mdp_model_data *data, mdp_model **model,
                         mdp_error *error) {
    Builder builder = {.context = context,
                       .data = data,
                       .error = error,
                       .arena = {.context = context},
                       .sense = data->minimize ? -1 : 1};
    error->count = 0;
    mdp_code code = MDP_OUT_OF_MEMORY;
    *model = builder.model = mdp_allocate(context, 1, sizeof **model);
    if (*model) {
        **model =
            (mdp_model){.states = data->states, .actions = data->actions, .sense = builder.sense};
        code = run_steps(&builder);
    }
    arena_free(&builder.arena);
    mdp_model_data_free(data);
    if (code != MDP_OK) {
        mdp_model_free(*model);
        *model = nullptr;
    }
    return error_finish(error, code);
}
