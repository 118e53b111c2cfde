#include "core/solvers/criteria/finite.h"

#include "core/bellman/local_accuracy.h"
#include "core/linalg/vector.h"
#include "core/model/convert.h"
#include "core/model/model.h"
#include "core/solvers/solver.h"

#include <string.h>

typedef struct {
    ProgressMonitor *monitor;
    const FiniteProblem *problem;
    mdp_result *result;
    mdp_error *error;
    BellmanOperator *bellman;
    /* [states + 1] of the following and the current period. Magnitudes need rows. */
    double *next_value, *value, *next_magnitude, *magnitude;
    int32_t *policy;
    void *export_buffer; /* [states] doubles, if only some states are kept */
    double max_abs_value, error_bound;
} Induction;

static void export_value_row(const Induction *induction, const double *value, int32_t period) {
    const PeriodSelection *selection = &induction->problem->selection;
    const mdp_model *model = induction->problem->final_model;
    size_t count = (size_t)(selection->states ? selection->count : model->states);
    double *row = induction->result->value_by_period + (size_t)period * count;
    value_write(&induction->monitor->context, model, value,
                selection->states ? induction->export_buffer : row);
    if (selection->states) {
        gather_elements(row, induction->export_buffer, selection->states, count, sizeof *row);
    }
}

static void export_policy_row(const Induction *induction, int32_t period) {
    const PeriodSelection *selection = &induction->problem->selection;
    const BellmanOperator *bellman = induction->bellman;
    size_t count = (size_t)(selection->states ? selection->count : bellman->model.states);
    int32_t *row = induction->result->policy_by_period + (size_t)period * count;
    bellman->methods->export_policy(bellman, induction->policy,
                                    selection->states ? induction->export_buffer : row);
    if (selection->states) {
        gather_elements(row, induction->export_buffer, selection->states, count, sizeof *row);
    }
}

static void set_infinite_states(const FiniteProblem *problem, double replacement, double *value) {
    for (int32_t state = 0; problem->is_infinite && state < problem->final_model->states; state++) {
        value[state] = problem->is_infinite[state] ? replacement : value[state];
    }
}

/* Saves the value and its magnitudes if they are those of period 1 and were requested. */
static void save_next_value(const Induction *induction, int32_t period, const double *value,
                            const double *magnitude) {
    const PeriodSelection *selection = &induction->problem->selection;
    size_t bytes = ((size_t)induction->problem->final_model->states + 1) * sizeof *value;
    if (period == 1 && selection->next_value) {
        memcpy(selection->next_value, value, bytes);
        if (model_has_rows(induction->problem->final_model)) {
            memcpy(selection->next_magnitude, magnitude, bytes);
        }
    }
}

static mdp_code export_period(const Induction *induction, int32_t period, mdp_trace_entry entry) {
    const BellmanOperator *bellman = induction->bellman;
    mdp_result *result = induction->result;
    RETURN_IF_ERROR(monitor_record_iteration(induction->monitor, entry, bellman, induction->value,
                                             induction->policy));
    export_value_row(induction, induction->value, period);
    save_next_value(induction, period, induction->value, induction->magnitude);
    if (result->policy_by_period) {
        export_policy_row(induction, period);
    }
    if (period > 0) {
        return MDP_OK;
    }
    result->value = value_export(bellman->context, &bellman->model, induction->value);
    result->policy = bellman_export_policy(bellman, induction->policy);
    return result->value && result->policy ? MDP_OK : MDP_OUT_OF_MEMORY;
}

static TieTest create_tie_test(const Induction *induction, const ReductionStats *change) {
    BellmanOperator *bellman = induction->bellman;
    TieTest ties = bellman_create_tie_test(bellman, induction->next_value, induction->value, change,
                                           0, induction->error_bound);
    double scale = change->max_abs_value + reduction_get_norm(change);
    double horizon = min_double(induction->problem->horizon, 1 / (1 - bellman->discount));
    if (bellman_has_rows(bellman)) {
        ties.magnitude = induction->next_magnitude;
        compute_backup_magnitudes(bellman, induction->policy, induction->value, scale,
                                  induction->next_magnitude, induction->magnitude);
    }
    tie_test_limit_loss(&ties, induction->monitor->settings->tolerance, scale, horizon);
    return ties;
}

static mdp_code solve_period(Induction *induction, int32_t period) {
    const FiniteProblem *problem = induction->problem;
    mdp_result *result = induction->result;
    bool is_new = false;
    RETURN_IF_ERROR(problem->get_operator(problem->state, period, &induction->bellman, &is_new,
                                          induction->error));
    BellmanOperator *bellman = induction->bellman;
    RETURN_IF_ERROR(check_cancellation(bellman->context, bellman->work));
    if (is_new) {
        bellman->methods->reset_policy(bellman, induction->policy);
    }
    ReductionStats change = bellman->methods->back_up(bellman, induction->next_value, 0,
                                                      induction->policy, induction->value);
    RETURN_IF_ERROR(value_check(&bellman->model, &change, induction->value, induction->error));
    TieTest ties = create_tie_test(induction, &change);
    unsigned include = period == 0 ? induction->monitor->settings->include : 0;
    RETURN_IF_ERROR(
        bellman_export_action_values(&ties, induction->policy, nullptr, include, result));
    bellman->methods->break_ties(&ties, induction->policy);
    induction->max_abs_value =
        max_double(induction->max_abs_value, change.max_abs_value + reduction_get_norm(&change));
    induction->error_bound = bellman->discount * induction->error_bound + ties.rounding;
    result->error_bound = max_double(result->error_bound, induction->error_bound);
    mdp_trace_entry entry = {
        .iteration = ++result->iterations,
        .error_bound = induction->error_bound,
        .value_change = reduction_get_norm(&change),
        .policy_changes = change.count,
    };
    set_infinite_states(problem, -INFINITY, induction->value);
    mdp_code code = export_period(induction, period, entry);
    set_infinite_states(problem, 0, induction->value);
    return code;
}

static mdp_code solve_periods(Induction *induction) {
    const mdp_settings *settings = induction->monitor->settings;
    mdp_result *result = induction->result;
    for (int32_t period = induction->problem->horizon - 1; period >= 0; period--) {
        if (result->iterations > 0 && result->iterations == settings->max_iterations) {
            result->status = MDP_ITERATION_LIMIT;
            return MDP_OK;
        }
        mdp_code code = solve_period(induction, period);
        if (code != MDP_OK) {
            result->status = induction->monitor->stop_reason;
            return code == MDP_STOPPED ? MDP_OK : code;
        }
        vector_swap(&induction->next_value, &induction->value);
        vector_swap(&induction->next_magnitude, &induction->magnitude);
    }
    bool is_accurate =
        result->error_bound <= get_accepted_tolerance(settings, induction->max_abs_value);
    result->status = is_accurate ? MDP_CONVERGED : MDP_PRECISION_LIMIT;
    return MDP_OK;
}

static mdp_code initialize_induction(Arena *arena, Induction *induction) {
    const FiniteProblem *problem = induction->problem;
    const double *terminal_value = problem->final_model->terminal_value;
    mdp_result *result = induction->result;
    size_t states = (size_t)problem->final_model->states;
    size_t column_count = problem->selection.states ? (size_t)problem->selection.count : states;
    size_t element_count = (size_t)problem->horizon * column_count;
    size_t magnitude_count = model_has_rows(problem->final_model) ? states + 1 : 0;
    induction->policy = ARENA_ARRAY(arena, int32_t, states + 1);
    induction->next_value = ARENA_ZEROS(arena, double, states + 1);
    induction->value = ARENA_ZEROS(arena, double, states + 1);
    induction->next_magnitude = ARENA_ZEROS(arena, double, magnitude_count);
    induction->magnitude = ARENA_ZEROS(arena, double, magnitude_count);
    induction->export_buffer = ARENA_ARRAY(arena, double, problem->selection.states ? states : 0);
    result->value_by_period =
        mdp_allocate(arena->context, element_count + column_count, sizeof(double));
    if (problem->exports_policies) {
        result->policy_by_period = mdp_allocate(arena->context, element_count, sizeof(int32_t));
    }
    if (arena->failed || !result->value_by_period ||
        (problem->exports_policies && !result->policy_by_period)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (size_t state = 0; terminal_value && state < states; state++) {
        induction->next_value[state] = terminal_value[state];
        if (magnitude_count > 0) {
            induction->next_magnitude[state] = fabs(terminal_value[state]);
        }
    }
    export_value_row(induction, induction->next_value, problem->horizon);
    save_next_value(induction, problem->horizon, induction->next_value, induction->next_magnitude);
    return MDP_OK;
}

mdp_code finite_run(ProgressMonitor *monitor, const FiniteProblem *problem, mdp_result *result,
                    mdp_error *error) {
    SCOPED_ARENA arena = {.context = &monitor->context};
    Induction induction = {monitor, problem, result, .error = error};
    RETURN_IF_ERROR(initialize_induction(&arena, &induction));
    RETURN_IF_ERROR(solve_periods(&induction));
    if (!result->value) { /* the induction did not reach period 0 */
        mdp_free(result->value_by_period);
        mdp_free(result->policy_by_period);
        result->value_by_period = nullptr;
        result->policy_by_period = nullptr;
        result->error_bound = NAN;
    }
    return MDP_OK;
}
