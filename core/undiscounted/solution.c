#include "core/undiscounted/solution.h"

#include "core/base/error.h"
#include "core/model/convert.h"
#include "core/undiscounted/average.h"
#include "core/undiscounted/state_graph.h"
#include "core/undiscounted/total.h"

static bool is_split(const Decomposition *decomposition) {
    return decomposition->solved_model.size > decomposition->model->size;
}

static bool has_reward_in_improper_state(const mdp_model *model, const Estimate *value) {
    for (int32_t state = 0; state < model->size; state++) {
        int32_t end = value[state].value.high == -INFINITY ? model->first_pair[state + 1] : 0;
        for (int32_t pair = model->first_pair[state]; pair < end; pair++) {
            if (model->reward[pair] > 0) {
                return true;
            }
        }
    }
    return false;
}

/* A state without a proper policy loses without limit only if its optimal gain is negative. */
static mdp_code reject_endless_states(const Decomposition *decomposition,
                                      const UndiscountedProblem *problem, mdp_error *error) {
    SCOPED_ARENA arena = {.context = problem->context};
    const Estimate *value = decomposition->solution.value;
    UndiscountedSolution average = {};
    if (has_reward_in_improper_state(problem->model, value)) {
        RETURN_IF_ERROR(solve_average(&arena, problem, &average));
    }
    mdp_code code = MDP_OK;
    for (int32_t state = 0; state < decomposition->model->states; state++) {
        if (estimate_is_finite(&value[state])) {
            continue;
        }
        Estimate gain = average.gain ? average.gain[state] : (Estimate){.value.high = -1};
        if (value[state].value.high > 0 || gain.value.high > gain.error) {
            code = error_add_at(error, MDP_UNBOUNDED_VALUE, nullptr,
                                "it can reach a cycle that gains for ever", state, MDP_NONE);
        } else if (!(gain.value.high < -gain.error)) {
            code = error_add_at(error, MDP_UNBOUNDED_VALUE, nullptr,
                                "no policy from it surely ends, and its rewards cancel on average",
                                state, MDP_NONE);
        }
    }
    return code;
}

static mdp_code solve_model(Decomposition *decomposition, mdp_criterion criterion,
                            UndiscountedProblem problem, mdp_error *error) {
    Arena *arena = &decomposition->arena;
    UndiscountedSolution *solution = &decomposition->solution;
    Components components;
    RETURN_IF_ERROR(find_state_components(arena, problem.model, &components));
    problem.components = &components;
    if (criterion == MDP_AVERAGE) {
        RETURN_IF_ERROR(solve_average(arena, &problem, solution));
    } else {
        *solution = solution_create(arena, problem.model);
        RETURN_IF_ERROR(arena_get_status(arena));
        RETURN_IF_ERROR(solve_total(&problem, nullptr, solution));
    }
    if (solution->accuracy == ACCURACY_OVERFLOW) {
        int32_t state = solution->overflow_state;
        return report_overflow(state < decomposition->model->states ? state : 0, error);
    }
    return solution->has_infinite_state ? reject_endless_states(decomposition, &problem, error)
                                        : MDP_OK;
}

/* `high` is the largest error, and the other statistics are those of the scale. */
static ReductionStats round_solution(const void *argument, int32_t begin, int32_t end) {
    const Decomposition decomposition = *(const Decomposition *)argument;
    const UndiscountedSolution *solution = &decomposition.solution;
    const mdp_model *model = decomposition.model;
    const Estimate *bounded = solution->gain ? solution->gain : solution->value;
    double factor = solution->gain && is_split(&decomposition) ? 2 : 1;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        const Estimate *estimate = &bounded[state];
        decomposition.value[state] = estimate->value.high;
        if (solution->gain) {
            decomposition.gain[state] = factor * estimate->value.high;
            decomposition.value[state] = double_double_subtract(
                solution->value[state].value, solution->value[model->size - 1].value);
        }
        if (estimate_is_finite(estimate)) {
            double error = max_double(estimate->error + fabs(estimate->value.low),
                                      (estimate->error + estimate->deficit) / 3);
            stats.high = max_double(stats.high, factor * error);
            stats.max_abs_value =
                max_double(stats.max_abs_value, factor * fabs(estimate->value.high));
            stats.max_abs_reward =
                max_double(stats.max_abs_reward, fabs(model->reward[solution->policy[state]]));
        }
    }
    return stats;
}

static inline double compute_q(const Decomposition *decomposition, int32_t state, int32_t pair) {
    const mdp_model *model = &decomposition->solved_model;
    double q = model->reward[pair] + row_dot(&model->rows, model->row[pair], decomposition->value);
    return decomposition->gain ? q - decomposition->gain[state] : q;
}

static ReductionStats compute_residuals(const void *argument, int32_t begin, int32_t end) {
    const Decomposition decomposition = *(const Decomposition *)argument;
    const int32_t *first_pair = decomposition.model->first_pair;
    const bool *is_eligible = decomposition.solution.conserves_gain;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        double best = -INFINITY;
        for (int32_t pair = first_pair[state]; pair < first_pair[state + 1]; pair++) {
            if (!is_eligible || is_eligible[pair] || pair == decomposition.solution.policy[state]) {
                best = max_double(best, compute_q(&decomposition, state, pair));
            }
        }
        double change = best - decomposition.value[state];
        reduction_add(&stats, isfinite(change) ? change : 0, 0);
    }
    return stats;
}

static mdp_code summarize_solution(Decomposition *decomposition) {
    Arena *arena = &decomposition->arena;
    const mdp_model *model = decomposition->model;
    int32_t size = decomposition->solved_model.size;
    decomposition->value = ARENA_ARRAY(arena, double, size);
    decomposition->gain = decomposition->solution.gain ? ARENA_ARRAY(arena, double, size) : nullptr;
    RETURN_IF_ERROR(arena_get_status(arena));
    ReductionStats stats = parallel_reduce(arena->context, model->size, 8 * (size_t)model->size,
                                           round_solution, decomposition);
    decomposition->error = max_double(0, stats.high) * (1 + 4 * DBL_EPSILON);
    decomposition->scale = max_double(stats.max_abs_value, stats.max_abs_reward);
    for (int32_t row = 0; row < size - model->size; row++) {
        decomposition->value[model->size + row] = row_dot(&model->rows, row, decomposition->value);
    }
    size_t work =
        2 * (size_t)model->first_pair[model->size] + (size_t)model->rows.start[model->rows.count];
    stats = parallel_reduce(arena->context, model->size, work, compute_residuals, decomposition);
    decomposition->residual = reduction_get_norm(&stats);
    return MDP_OK;
}

/* The states that a split adds have one pair each. */
static const int32_t *extend_policy(Decomposition *decomposition, const int32_t *policy) {
    const mdp_model *solved = &decomposition->solved_model;
    int32_t *extended = ARENA_ARRAY(&decomposition->arena, int32_t, solved->size);
    for (int32_t state = 0; extended && state < solved->size; state++) {
        extended[state] =
            state < decomposition->model->size ? policy[state] : solved->first_pair[state];
    }
    return extended;
}

mdp_code decomposition_solve(Decomposition *decomposition, mdp_criterion criterion,
                             const int32_t *initial_policy, double tolerance, mdp_error *error) {
    Arena *arena = &decomposition->arena;
    decomposition->solved_model = *decomposition->model;
    if (should_split_transitions(decomposition->model)) {
        RETURN_IF_ERROR(
            split_transitions(arena, decomposition->model, &decomposition->solved_model));
        initial_policy = initial_policy ? extend_policy(decomposition, initial_policy) : nullptr;
    }
    UndiscountedProblem problem = {
        .context = arena->context,
        .model = &decomposition->solved_model,
        .initial_policy = initial_policy,
        .tolerance = tolerance,
        .breaks_ties = true,
    };
    mdp_code code = solve_model(decomposition, criterion, problem, error);
    decomposition->is_complete = code == MDP_OK;
    bool is_partial = code == MDP_STOPPED && decomposition->solution.value &&
                      !decomposition->solution.has_infinite_state;
    return code == MDP_OK || is_partial ? summarize_solution(decomposition) : code;
}

typedef struct {
    const Decomposition *decomposition;
    mdp_result *result;
} PairExport;

static ReductionStats export_pairs(const void *argument, int32_t begin, int32_t end) {
    const PairExport *export = argument;
    const Decomposition *decomposition = export->decomposition;
    const UndiscountedSolution *solution = &decomposition->solution;
    const mdp_model *model = decomposition->model;
    for (int32_t state = begin; state < end; state++) {
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            double q = isfinite(decomposition->value[state]) ? compute_q(decomposition, state, pair)
                                                             : -INFINITY;
            if (export->result->q) {
                export->result->q[pair] = model->sense * q + 0.0;
            }
            if (export->result->optimal) {
                export->result->optimal[pair] =
                    isfinite(q) &&
                    (pair == solution->policy[state] ||
                     (decomposition->is_complete &&
                      solution_is_pair_tied(solution, &decomposition->solved_model, state, pair)));
            }
        }
    }
    return REDUCTION_IDENTITY;
}

/* Equal rows are stored once. This applies where a policy of first tied pairs was not proven. */
static int32_t find_first_duplicate(const mdp_model *model, int32_t state, int32_t pair) {
    int32_t first = model->first_pair[state];
    while (first < pair &&
           (model->row[first] != model->row[pair] || model->reward[first] != model->reward[pair])) {
        first++;
    }
    return first;
}

mdp_code decomposition_export(const Decomposition *decomposition, unsigned include,
                              mdp_result *result) {
    const mdp_context *context = decomposition->arena.context;
    const mdp_model *model = decomposition->model;
    size_t pair_count = (size_t)model->first_pair[model->size];
    bool includes_q = include & MDP_INCLUDE_Q;
    bool includes_optimal = include & MDP_INCLUDE_OPTIMAL_ACTIONS;
    result->value = value_export(context, model, decomposition->value);
    result->policy = mdp_allocate(context, (size_t)model->states, sizeof *result->policy);
    result->gain =
        decomposition->gain ? value_export(context, model, decomposition->gain) : nullptr;
    result->q = includes_q ? mdp_allocate(context, pair_count, sizeof(double)) : nullptr;
    result->optimal = includes_optimal ? mdp_allocate(context, pair_count, sizeof(bool)) : nullptr;
    if (!result->value || !result->policy || (decomposition->gain && !result->gain) ||
        (includes_q && !result->q) || (includes_optimal && !result->optimal)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t state = 0; state < model->states; state++) {
        result->policy[state] = isfinite(result->value[state])
                                    ? model->action[find_first_duplicate(
                                          model, state, decomposition->solution.policy[state])]
                                    : MDP_NONE;
    }
    if (includes_q || includes_optimal) {
        parallel_reduce(context, model->size, 8 * pair_count, export_pairs,
                        &(PairExport){decomposition, result});
    }
    return MDP_OK;
}
