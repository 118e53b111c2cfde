#include "core/tasks/policy_analysis.h"

#include "core/graph/components.h"
#include "core/linalg/linear_solver.h"
#include "core/linalg/vector.h"
#include "core/model/convert.h"
#include "core/model/policy.h"

#include <string.h>

/* The known values are those of terminal states, of all recurrent states under the total
 * criterion, and of the first state of each recurrent class under the average criterion. */
static mdp_code mark_unknowns(Arena *arena, mdp_criterion criterion, const mdp_model *model,
                              double *unknown) {
    CsrView chain = {model->size, &model->rows, model->row, (size_t)model->transitions};
    Components components;
    mdp_code code = components_find(arena, &chain, &components);
    for (int32_t state = 0; code == MDP_OK && state < model->size; state++) {
        bool *is_closed = &components.is_closed[components.component_of[state]];
        unknown[state] =
            !state_is_terminal(model, state) && (criterion == MDP_DISCOUNTED || !*is_closed);
        *is_closed &= criterion != MDP_AVERAGE;
    }
    return code;
}

/* Also computes the norm of A. */
static mdp_rows make_known_states_absorbing(Arena *arena, const mdp_model *model,
                                            const double *unknown, double discount, double *norm) {
    const mdp_rows *rows = &model->rows;
    mdp_rows result = rows_allocate(arena, model->size, (size_t)model->transitions);
    for (int32_t state = 0, end = 0; !arena->failed && state < model->size; state++) {
        int32_t row = model->row[state];
        double sum = unknown[state];
        for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
            int32_t next = unknown[state] != 0 ? rows->next[k] : state;
            sum += (next == state ? -discount : discount) * rows->probability[k] * unknown[next];
            result.next[end] = next;
            result.probability[end++] = rows->probability[k];
        }
        end = rows_finish_row(&result, end);
        *norm = max_double(*norm, sum);
    }
    return result;
}

/* The condition number of A = I - discount * P in the infinity norm, over the states whose values
 * are unknowns. The inverse of A has no negative entry, so its norm is the largest entry of the
 * solution of A t = 1: the discounted steps until a known state is reached. */
static mdp_code compute_condition_number(const mdp_context *context, const mdp_problem *problem,
                                         const mdp_model *chain, double *condition) {
    SCOPED_ARENA arena = {.context = context};
    double *unknown = ARENA_ARRAY(&arena, double, chain->size);
    double *steps = ARENA_ARRAY(&arena, double, chain->size);
    RETURN_IF_ERROR(mark_unknowns(&arena, problem->criterion, chain, unknown));
    double norm = 0;
    mdp_rows rows = make_known_states_absorbing(&arena, chain, unknown, problem->discount, &norm);
    RETURN_IF_ERROR(arena_get_status(&arena));
    LinearSolver solver = {.context = context, .discount = problem->discount};
    LinearOperator transitions = linear_operator_from_rows(csr_view_create(&rows));
    RETURN_IF_ERROR(linear_solve(&solver, &transitions, unknown, 1e-12, steps, nullptr));
    ReductionStats range = vector_compute_range(chain->size, steps);
    bool is_reliable = range.low > -0.5 && reduction_get_norm(&range) < 1e15;
    *condition = is_reliable ? max_double(1, norm * range.high) : INFINITY;
    return MDP_OK;
}

static void propagate_distribution(const mdp_model *model, double discount, const double *current,
                                   double *next) {
    memset(next, 0, ((size_t)model->states + 1) * sizeof *next);
    for (int32_t state = 0; state < model->states; state++) {
        int32_t row = model->row[state];
        for (int32_t k = model->rows.start[row]; k < model->rows.start[row + 1]; k++) {
            next[model->rows.next[k]] += discount * current[state] * model->rows.probability[k];
        }
    }
}

static mdp_code sum_finite_visits(Arena *arena, PeriodIterator *periods, double *current,
                                  double *visits, mdp_error *error) {
    int32_t states = periods->problem->models[0]->states;
    double *next = ARENA_ARRAY(arena, double, (size_t)states + 1);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t period = 0; period < periods->problem->horizon; period++) {
        RETURN_IF_ERROR(period_iterator_seek(periods, period, &(bool){}, error));
        for (int32_t state = 0; state < states; state++) {
            visits[state] += current[state];
        }
        propagate_distribution(periods->model, periods->problem->discount, current, next);
        memcpy(current, next, (size_t)states * sizeof *current);
        RETURN_IF_ERROR(check_cancellation(arena->context, (size_t)periods->model->transitions));
    }
    return MDP_OK;
}

/* Without discounting, transient states have fraction 0 if the process can run forever. */
static mdp_code keep_recurrent_visits(Arena *arena, const CsrView *chain, int32_t states,
                                      double *visits) {
    Components components;
    mdp_code code = components_find(arena, chain, &components);
    bool is_recurrent = false;
    for (int32_t state = 0; code == MDP_OK && state < states; state++) {
        is_recurrent |= components.is_closed[components.component_of[state]] && visits[state] > 0;
    }
    for (int32_t state = 0; is_recurrent && state < states; state++) {
        visits[state] = components.is_closed[components.component_of[state]] ? visits[state] : 0;
    }
    return code;
}

static mdp_code solve_infinite_visits(Arena *arena, PeriodIterator *periods, const double *start,
                                      double *visits, mdp_error *error) {
    RETURN_IF_ERROR(period_iterator_seek(periods, 0, &(bool){}, error));
    const mdp_model *model = periods->model;
    CsrView chain = {model->size, &model->rows, model->row, (size_t)model->transitions};
    LinearSolver linear = {.context = arena->context, .discount = periods->problem->discount};
    RETURN_IF_ERROR(linear_solve_visits(&linear, &chain, start, visits));
    return linear.discount == 1 ? keep_recurrent_visits(arena, &chain, model->states, visits)
                                : MDP_OK;
}

/* The discounted fraction of its running time that the process spends in each state.
 * A terminal state counts for the one period in which the process arrives. */
static mdp_code compute_occupancy(const mdp_context *context, const mdp_problem *problem,
                                  const mdp_policy *policy, const double *start, double *occupancy,
                                  mdp_error *error) {
    int32_t states = problem->models[0]->states;
    SCOPED_ARENA arena = {.context = context};
    [[gnu::cleanup(period_iterator_free)]] PeriodIterator periods = {
        .context = context, .problem = problem, .policy = policy};
    double *initial = ARENA_ZEROS(&arena, double, (size_t)states + 1);
    double *visits = ARENA_ZEROS(&arena, double, (size_t)states + 1);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int32_t state = 0; state < states; state++) {
        initial[state] = start ? start[state] : 1.0 / states;
    }
    RETURN_IF_ERROR(problem->criterion == MDP_FINITE
                        ? sum_finite_visits(&arena, &periods, initial, visits, error)
                        : solve_infinite_visits(&arena, &periods, initial, visits, error));
    double sum = 0;
    for (int32_t state = 0; state < states; state++) {
        sum += max_double(0, visits[state]);
    }
    for (int32_t state = 0; state < states; state++) {
        occupancy[state] = max_double(0, visits[state]) / sum;
    }
    return MDP_OK;
}

mdp_code analyze_policy(const mdp_context *context, const mdp_problem *problem,
                        const mdp_policy *policy, const mdp_settings *settings, mdp_result *result,
                        mdp_error *error) {
    const mdp_model *model = problem->models[0];
    bool includes_condition =
        settings->include & MDP_INCLUDE_CONDITION && problem->criterion != MDP_FINITE;
    bool includes_chain = settings->include & MDP_INCLUDE_POLICY_CHAIN;
    if (includes_condition || includes_chain) {
        RETURN_IF_ERROR(policy_build_model(context, model, policy, 0, &result->chain, error));
    }
    mdp_code code = includes_condition ? compute_condition_number(context, problem, result->chain,
                                                                  &result->condition)
                                       : MDP_OK;
    if (!includes_chain) {
        mdp_model_free(result->chain);
        result->chain = nullptr;
    }
    if (code != MDP_OK || !(settings->include & MDP_INCLUDE_OCCUPANCY)) {
        return code;
    }
    result->occupancy = mdp_allocate(context, (size_t)model->states, sizeof(double));
    return result->occupancy ? compute_occupancy(context, problem, policy, settings->start,
                                                 result->occupancy, error)
                             : MDP_OUT_OF_MEMORY;
}
