#include "core/bellman/explicit_operator.h"

#include "core/bellman/explicit_backup.h"
#include "core/bellman/explicit_sampler.h"
#include "core/bellman/explicit_ties.h"
#include "core/linalg/vector.h"
#include "core/model/convert.h"

typedef struct {
    const mdp_model *model;
    const double *gain;
    double margin;
    double *masked_reward;
} MaskPass;

static mdp_code create_policy_operator(BellmanOperator *bellman, Arena *arena,
                                       const int32_t *policy, LinearOperator *transitions) {
    CsrView matrix = create_policy_matrix(arena, &bellman->model, policy);
    RETURN_IF_ERROR(arena_get_status(arena));
    RETURN_IF_ERROR(policy_matrix_cache_update(&((ExplicitOperator *)bellman)->cache, &matrix));
    *transitions = linear_operator_from_rows(matrix);
    return MDP_OK;
}

static void reset_policy(const BellmanOperator *bellman, int32_t *policy) {
    for (int32_t state = 0; state < bellman->model.size; state++) {
        policy[state] = bellman->model.first_pair[state];
    }
}

static mdp_code import_policy(const BellmanOperator *bellman, const int32_t *actions,
                              const char *field, int32_t *policy, mdp_error *error) {
    return policy_import(&bellman->model, actions, field, policy, error);
}

static void export_policy(const BellmanOperator *bellman, const int32_t *policy, int32_t *actions) {
    policy_write(bellman->context, &bellman->model, policy, actions);
}

static void destroy_operator(BellmanOperator *bellman) {
    arena_free(&((ExplicitOperator *)bellman)->cache.arena);
    arena_free(&((ExplicitOperator *)bellman)->arena);
    mdp_free(bellman);
}

static const BellmanMethods METHODS = {
    explicit_back_up,       explicit_back_up_zero,  explicit_compute_policy_residual,
    create_policy_operator, explicit_break_ties,    explicit_export_action_values,
    reset_policy,           import_policy,          export_policy,
    destroy_operator,       explicit_create_sampler};

static void allocate_workspace(ExplicitOperator *explicit, bool is_reused) {
    const mdp_model *model = &explicit->base.model;
    Arena *arena = &explicit->arena;
    size_t pair_count = (size_t)model->first_pair[model->size];
    size_t stored_count = (size_t)model->rows.start[model->rows.count];
    size_t transition_count = (size_t)model->transitions;
    bool shares_rows = transition_count > 2 * stored_count;
    explicit->base.work = 2 * pair_count + (shares_rows ? stored_count : transition_count);
    if (shares_rows) {
        explicit->row_expectation = ARENA_ARRAY(arena, double, model->rows.count);
    } else if (is_reused && model_has_choices(model) && model->size >= MIN_ELIMINATION_STATES &&
               transition_count >= MIN_ELIMINATION_STATE_NONZEROS * (size_t)model->size) {
        explicit->second_best_bound = ARENA_ARRAY(arena, double, model->size);
        explicit->previous_value = ARENA_ZEROS(arena, double, model->size);
        if (transition_count >= MIN_ELIMINATION_ROW_NONZEROS * pair_count) {
            explicit->q_upper_bound = ARENA_ARRAY(arena, double, pair_count);
            explicit->window = ARENA_ARRAY(arena, uint8_t, pair_count);
            explicit->window_increase = ARENA_ZEROS(arena, double, ELIMINATION_BLOCKS);
        }
    }
}

mdp_code explicit_operator_create(const mdp_context *context, const mdp_model *model,
                                  double *reward, double discount, bool is_reused,
                                  BellmanOperator **bellman) {
    ExplicitOperator *explicit = mdp_allocate(context, 1, sizeof *explicit);
    *bellman = (BellmanOperator *)explicit;
    if (!explicit) {
        return MDP_OUT_OF_MEMORY;
    }
    /* A term is rounded in row_dot, by the discount, by the reward and by the final difference. A
     * stored probability is within four roundings of the exactly normalized one. */
    int32_t rounding_count = row_dot_count_roundings(model->longest_row) + 7;
    *explicit = (ExplicitOperator){.base = {&METHODS, context, *model, discount, 0, rounding_count},
                                   .arena.context = context,
                                   .cache.arena.context = context};
    explicit->reward = explicit->base.model.reward = reward;
    /* At discount 1, a switch caused by rounding can make the policy improper. */
    explicit->relative_margin = discount < 1 ? bellman_bound_rounding(*bellman, 1) : INFINITY;
    allocate_workspace(explicit, is_reused);
    return arena_get_status(&explicit->arena);
}

void explicit_operator_set_reward(BellmanOperator *bellman, double *reward) {
    ExplicitOperator *explicit = (ExplicitOperator *)bellman;
    explicit->reward = bellman->model.reward = reward;
    explicit_reset_elimination(explicit);
}

static ReductionStats mask_range(const void *argument, int32_t begin, int32_t end) {
    const MaskPass *pass = argument;
    const mdp_model *model = pass->model;
    double *masked = pass->masked_reward;
    for (int32_t state = begin; state < end; state++) {
        double best = -INFINITY;
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            masked[pair] = isinf(model->reward[pair])
                               ? -INFINITY
                               : row_dot(&model->rows, model->row[pair], pass->gain);
            best = max_double(best, masked[pair]);
        }
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            masked[pair] = masked[pair] < best - pass->margin ? -INFINITY : model->reward[pair];
        }
    }
    return REDUCTION_IDENTITY;
}

bool explicit_operator_mask_by_gain(BellmanOperator *bellman, const double *value,
                                    const double *gain, double margin_factor,
                                    double *masked_reward) {
    const mdp_model *model = &bellman->model;
    ReductionStats gains = vector_compute_range(model->size, gain);
    double scale = vector_compute_range(model->size, value).max_abs_value + gains.max_abs_value;
    MaskPass pass = {model, gain, margin_factor * bellman_bound_rounding(bellman, scale),
                     masked_reward};
    bool is_multichain = gains.high - gains.low > pass.margin;
    if (is_multichain) {
        parallel_reduce(bellman->context, model->size, (size_t)model->transitions, mask_range,
                        &pass);
        ((ExplicitOperator *)bellman)->reward = masked_reward;
    }
    return is_multichain;
}
