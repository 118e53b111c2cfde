/* The value of a given policy, and its improvement by one greedy step. */
#include "core/bellman/explicit_backup.h"
#include "core/bellman/explicit_operator.h"
#include "core/bellman/explicit_ties.h"
#include "core/bellman/local_accuracy.h"
#include "core/bellman/staged_operator.h"
#include "core/model/convert.h"
#include "core/model/policy.h"
#include "core/simulation/q_learning.h"
#include "core/tasks/infinite_states.h"
#include "core/tasks/task.h"
#include "core/tasks/validation.h"

typedef struct {
    TieTest ties;
    double *value, *magnitude; /* [states + 1] of the next period */
    InfiniteMask mask;         /* `reward` is nullptr if every value is finite */
    double *gain;              /* nullptr unless the criterion is MDP_AVERAGE */
    double *weight;            /* [pairs] the probabilities of the given policy */
    int32_t *greedy;
    mdp_result *result;
} Improvement;

/* Each pair that the policy takes loses its gap to the best: in gain if it has one, else in Q. */
static void improve_state(const Improvement *improvement, int32_t state) {
    const TieTest *ties = &improvement->ties;
    const ExplicitOperator *explicit = (const ExplicitOperator *)ties->bellman;
    const mdp_model *model = &explicit->base.model;
    int32_t best = improvement->greedy[state];
    int32_t kept = MDP_NONE;
    double q_loss = 0;
    double gain_loss = 0;
    for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        double weight = improvement->weight[pair];
        if (weight == 0) {
            continue;
        }
        if (explicit_is_tied(ties, state, best, pair)) {
            kept = kept == MDP_NONE || weight > improvement->weight[kept] ? pair : kept;
        } else if (isinf(model->reward[pair])) {
            q_loss = INFINITY;
        } else if (isinf(explicit->reward[pair])) {
            gain_loss += weight * (row_dot(&model->rows, model->row[best], improvement->gain) -
                                   row_dot(&model->rows, model->row[pair], improvement->gain));
        } else {
            q_loss +=
                weight * (ties->backed_up[state] - explicit_get_q(explicit, pair, ties->value));
        }
    }
    if (kept == MDP_NONE) {
        kept = explicit_find_first_tie(ties, state, best, model->first_pair[state]);
    }
    bool is_infinite = improvement->mask.is_infinite[state];
    double loss = gain_loss > 0 && isfinite(q_loss) ? gain_loss : q_loss;
    improvement->result->policy[state] = is_infinite ? MDP_NONE : model->action[kept];
    improvement->result->improvement[state] = is_infinite ? 0 : loss;
}

static ReductionStats improve_range(const void *argument, int32_t begin, int32_t end) {
    for (int32_t state = begin; state < end; state++) {
        improve_state(argument, state);
    }
    return REDUCTION_IDENTITY;
}

/* Converts an array of the result to the stored sign. `target` has a 0 for the hidden state. */
static void import_values(const mdp_model *model, const double *source, double *target) {
    for (int32_t state = 0; state < model->states; state++) {
        target[state] = model->sense * source[state];
    }
}

/* Replaces the infinite values by 0, and makes the operator avoid their states. */
static mdp_code avoid_infinite_states(Arena *arena, BellmanOperator *bellman,
                                      Improvement *improvement) {
    const mdp_model *model = &bellman->model;
    InfiniteMask *mask = &improvement->mask;
    bool is_needed = false;
    for (int32_t state = 0; state < model->states; state++) {
        mask->is_infinite[state] = isinf(improvement->value[state]);
        is_needed |= mask->is_infinite[state] || isinf(improvement->result->value[state]);
        if (mask->is_infinite[state]) {
            improvement->value[state] = 0;
        }
        if (mask->is_infinite[state] && improvement->gain) {
            improvement->gain[state] = 0;
        }
    }
    if (is_needed) {
        mask->reward = ARENA_ARRAY(arena, double, model->first_pair[model->size]);
        RETURN_IF_ERROR(arena_get_status(arena));
        mask_infinite_pairs(model, mask);
        explicit_operator_set_reward(bellman, mask->reward);
    }
    return MDP_OK;
}

/* Uses `greedy` as a buffer for the likeliest pairs of the given policy. */
static void compute_policy_magnitudes(const BellmanOperator *bellman,
                                      const Improvement *improvement) {
    const mdp_model *model = &bellman->model;
    for (int32_t state = 0; state < model->size; state++) {
        int32_t likeliest = MDP_NONE;
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            if (isfinite(model->reward[pair]) &&
                (likeliest == MDP_NONE ||
                 improvement->weight[pair] > improvement->weight[likeliest])) {
                likeliest = pair;
            }
        }
        improvement->greedy[state] = likeliest;
    }
    compute_stationary_magnitudes(bellman, improvement->greedy, improvement->value,
                                  improvement->magnitude);
}

/* The largest residual of the given policy among those that exceed their own state's rounding. */
static double compute_significant_residual(const BellmanOperator *bellman,
                                           const Improvement *improvement) {
    const mdp_model *model = &bellman->model;
    double maximum = 0;
    for (int32_t state = 0; state < model->states; state++) {
        double residual = -improvement->value[state];
        double magnitude = fabs(residual);
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            double weight = improvement->weight[pair];
            if (weight > 0) {
                residual +=
                    weight * compute_pair_q(model, bellman->discount, pair, improvement->value);
                magnitude += weight * compute_pair_magnitude(bellman, pair, improvement->magnitude);
            }
        }
        bool is_significant = isfinite(improvement->result->value[state]) &&
                              fabs(residual) > bellman_bound_rounding(bellman, magnitude);
        maximum = is_significant ? max_double(maximum, fabs(residual)) : maximum;
    }
    return maximum;
}

static double get_value_bound(const mdp_result *result) {
    double converged_bound = result->gain ? NAN : result->error_bound;
    return result->status == MDP_CONVERGED || result->status == MDP_PRECISION_LIMIT
               ? converged_bound
               : 0;
}

/* The improved policy carries no guarantee, so a tie is any gap that the value's error explains. */
static TieTest create_tie_test(BellmanOperator *bellman, const mdp_result *result,
                               const double *value, const double *backed_up,
                               const ReductionStats *change) {
    return bellman_create_tie_test(bellman, value, backed_up, change, result->residual,
                                   get_value_bound(result));
}

static TieTest create_local_tie_test(BellmanOperator *bellman, const mdp_settings *settings,
                                     const Improvement *improvement, const double *backed_up,
                                     const ReductionStats *change) {
    const mdp_result *result = improvement->result;
    TieTest ties = create_tie_test(bellman, result, improvement->value, backed_up, change);
    ties.magnitude = improvement->magnitude;
    if (result->value_by_period) {
        ties.unsolved = 0;
    } else if (bellman->discount < 1) {
        ties.unsolved =
            2 * compute_significant_residual(bellman, improvement) / (1 - bellman->discount);
    } else { /* only the bound reflects the absorption time */
        ties.unsolved = ties.uncertainty = max_double(ties.uncertainty, get_value_bound(result));
    }
    ties.tolerance = settings->theta > 0 ? INFINITY : settings->tolerance;
    return ties;
}

static mdp_code improve_policy(Arena *arena, const mdp_problem *problem, const mdp_policy *policy,
                               const mdp_settings *settings, Improvement *improvement,
                               mdp_error *error) {
    const mdp_context *context = arena->context;
    const mdp_model *model = problem->models[0];
    mdp_result *result = improvement->result;
    int32_t pair_count = model->first_pair[model->size];
    SCOPED_BELLMAN *bellman = nullptr;
    RETURN_IF_ERROR(explicit_operator_create(context, model, model->reward, problem->discount,
                                             false, &bellman));
    double *backed_up = ARENA_ARRAY(arena, double, model->size);
    double *gain_mask = ARENA_ARRAY(arena, double, result->gain ? pair_count : 0);
    improvement->gain = result->gain ? ARENA_ZEROS(arena, double, model->size) : nullptr;
    improvement->greedy = ARENA_ARRAY(arena, int32_t, model->size);
    improvement->weight = ARENA_ARRAY(arena, double, pair_count);
    improvement->mask.is_infinite = ARENA_ZEROS(arena, bool, model->size);
    result->improvement = mdp_allocate(context, (size_t)model->states, sizeof(double));
    result->policy = result->policy ? result->policy
                                    : mdp_allocate(context, (size_t)model->states, sizeof(int32_t));
    RETURN_IF_ERROR(result->policy && result->improvement ? arena_get_status(arena)
                                                          : MDP_OUT_OF_MEMORY);
    RETURN_IF_ERROR(policy_compute_weights(model, policy, 0, improvement->weight, error));
    if (problem->criterion != MDP_FINITE) {
        import_values(model, result->value, improvement->value);
    }
    if (result->gain) {
        import_values(model, result->gain, improvement->gain);
    }
    RETURN_IF_ERROR(avoid_infinite_states(arena, bellman, improvement));
    if (problem->criterion != MDP_FINITE) {
        compute_policy_magnitudes(bellman, improvement);
    }
    if (result->gain) {
        explicit_operator_mask_by_gain(bellman, improvement->value, improvement->gain, 4,
                                       gain_mask);
    }
    bellman->methods->reset_policy(bellman, improvement->greedy);
    ReductionStats change =
        bellman->methods->back_up(bellman, improvement->value, 0, improvement->greedy, backed_up);
    improvement->ties = create_local_tie_test(bellman, settings, improvement, backed_up, &change);
    parallel_reduce(context, model->states, bellman->work / 2, improve_range, improvement);
    RETURN_IF_ERROR(bellman_export_action_values(&improvement->ties, improvement->greedy,
                                                 improvement->gain, settings->include, result));
    export_infinite_pairs(model, improvement->mask.is_infinite, result);
    return MDP_OK;
}

/* Without rows there are no infinite values or unequal gains, and the policy is deterministic. */
static mdp_code improve_staged_policy(Arena *arena, const mdp_problem *problem,
                                      const mdp_policy *policy, const mdp_settings *settings,
                                      Improvement *improvement, mdp_error *error) {
    const mdp_model *model = problem->models[0];
    mdp_result *result = improvement->result;
    double *value = improvement->value;
    SCOPED_BELLMAN *bellman = nullptr;
    RETURN_IF_ERROR(bellman_create(arena->context, model, problem->discount, false, &bellman));
    double *backed_up = ARENA_ARRAY(arena, double, model->size);
    double *gain = result->gain ? ARENA_ARRAY(arena, double, model->size) : nullptr;
    int32_t *given = ARENA_ARRAY(arena, int32_t, model->size);
    int32_t *greedy = ARENA_ARRAY(arena, int32_t, model->size);
    double *loss = result->improvement =
        mdp_allocate(arena->context, (size_t)model->size, sizeof *loss);
    RETURN_IF_ERROR(loss ? arena_get_status(arena) : MDP_OUT_OF_MEMORY);
    RETURN_IF_ERROR(policy_import(model, policy->actions, "policy", given, error));
    if (problem->criterion != MDP_FINITE) {
        import_values(model, result->value, value);
    }
    if (gain) {
        import_values(model, result->gain, gain);
    }
    bellman->methods->compute_policy_residual(bellman, given, value, loss);
    bellman->methods->reset_policy(bellman, greedy);
    ReductionStats change = bellman->methods->back_up(bellman, value, 0, greedy, backed_up);
    TieTest ties = create_tie_test(bellman, result, value, backed_up, &change);
    bellman->methods->break_ties(&ties, greedy);
    RETURN_IF_ERROR(bellman_export_action_values(&ties, greedy, gain, settings->include, result));
    for (int32_t state = 0; state < model->size; state++) {
        loss[state] = backed_up[state] - value[state] - loss[state];
        if (loss[state] <= bellman_get_max_tie_gap(&ties)) {
            loss[state] = 0;
            greedy[state] = given[state];
        }
    }
    mdp_free(result->policy);
    result->policy = bellman_export_policy(bellman, greedy);
    return result->policy ? MDP_OK : MDP_OUT_OF_MEMORY;
}

static mdp_code run_evaluation(const mdp_context *context, const mdp_problem *problem,
                               const mdp_policy *policy, const mdp_settings *settings,
                               PeriodSelection selection, mdp_result *result, mdp_error *error) {
    RETURN_IF_ERROR(validate_arguments(problem, policy, settings, error));
    RETURN_IF_ERROR(validate_states(problem, selection.states, selection.count, error));
    SCOPED_ARENA arena = {.context = context};
    size_t size = (size_t)problem->models[0]->states + 1;
    Improvement improvement = {.result = result};
    improvement.value = selection.next_value = ARENA_ZEROS(&arena, double, size);
    improvement.magnitude = selection.next_magnitude = ARENA_ARRAY(&arena, double, size);
    RETURN_IF_ERROR(arena_get_status(&arena));
    if (settings->method == MDP_TD0) {
        RETURN_IF_ERROR(reject_infinite_rewards(problem, error));
        RETURN_IF_ERROR(q_learning_run(context, problem, policy, settings, result, error));
    } else {
        RETURN_IF_ERROR(task_run(context, problem, policy, settings, selection, result, error));
    }
    auto improve = model_has_rows(problem->models[0]) ? improve_policy : improve_staged_policy;
    return result->value ? improve(&arena, problem, policy, settings, &improvement, error) : MDP_OK;
}

mdp_code mdp_evaluate_at(const mdp_context *context, const mdp_problem *problem,
                         const mdp_policy *policy, const mdp_settings *settings,
                         const int32_t *states, int32_t count, mdp_result *result,
                         mdp_error *error) {
    double start_time = mdp_now();
    *result = (mdp_result){};
    PeriodSelection selection = {.states = states, .count = count};
    mdp_code code = run_evaluation(context, problem, policy, settings, selection, result, error);
    return task_finish(context, problem, policy, settings, start_time, code, result, error);
}

mdp_code mdp_evaluate(const mdp_context *context, const mdp_problem *problem,
                      const mdp_policy *policy, const mdp_settings *settings, mdp_result *result,
                      mdp_error *error) {
    return mdp_evaluate_at(context, problem, policy, settings, nullptr, 0, result, error);
}
