#include "core/undiscounted/total_policy.h"

#include "core/base/error.h"
#include "core/linalg/vector.h"
#include "core/undiscounted/component/policy_search.h"

#include <string.h>

/* Nodes and pairs are those of the full component. */
typedef struct {
    const UndiscountedProblem *problem;
    const CyclicComponent *component;
    const Submodel *full;
    UndiscountedSolution *solution;
    PolicyEvaluation *evaluation;
    double slack;       /* as in the proof of the values */
    int32_t *base;      /* the solver's pair; MDP_NONE where it moves towards its group's exit */
    int32_t *first;     /* the first tied pair */
    int32_t *candidate; /* the policy in the evaluation, where nodes that stop have MDP_NONE */
    bool *is_allowed;   /* by pair: whether it is tied */
    bool *stops;        /* by node: whether the solver's policy stops in it */
} Selection;

static Estimate *get_estimate(const Selection *selection, int32_t node) {
    return &selection->solution->value[selection->component->states[node]];
}

static size_t get_policy_bytes(const Selection *selection) {
    return (size_t)selection->full->node_count * sizeof(int32_t);
}

static void store_policy(const Selection *selection, const int32_t *policy) {
    for (int32_t node = 0; node < selection->full->node_count; node++) {
        selection->solution->policy[selection->component->states[node]] =
            selection->full->source_pair[policy[node]];
    }
}

static void expand_solved_policy(Selection *selection, const int32_t *solved_policy) {
    const CyclicComponent *component = selection->component;
    const Submodel *full = selection->full;
    for (int32_t node = 0; node < full->node_count; node++) {
        int32_t pair = solved_policy[end_components_get_group(&component->ends, node)];
        pair = component->ends.count > 0 ? component->quotient.source_pair[pair] : pair;
        selection->stops[node] = pair == MDP_NONE;
        if (selection->stops[node]) {
            for (pair = full->first_pair[node]; !component->ends.is_internal[pair];) {
                pair++;
            }
        }
        selection->base[node] = full->pair_node[pair] == node ? pair : MDP_NONE;
    }
}

static bool may_stop(const Selection *selection, int32_t node) {
    const Estimate *estimate = get_estimate(selection, node);
    return selection->stops[node] || estimate->value.high <= estimate_get_tie_width(estimate);
}

static bool is_used_by_solver(const Selection *selection, int32_t pair) {
    return pair == selection->base[selection->full->pair_node[pair]] ||
           selection->component->ends.is_internal[pair];
}

static void find_tied_pairs(Selection *selection) {
    const Submodel *full = selection->full;
    for (int32_t node = 0; node < full->node_count; node++) {
        int32_t state = selection->component->states[node];
        for (int32_t pair = full->first_pair[node + 1]; pair-- > full->first_pair[node];) {
            bool is_tied = is_used_by_solver(selection, pair) ||
                           solution_is_pair_tied(selection->solution, selection->problem->model,
                                                 state, full->source_pair[pair]);
            selection->is_allowed[pair] =
                is_tied && (row_get_length(&full->rows, pair) > 0 || may_stop(selection, node));
            selection->first[node] = selection->is_allowed[pair] ? pair : selection->first[node];
        }
    }
}

/* Gives each node without a pair the allowed one that reaches the boundary soonest, or lets it stop
 * if the solver's policy does. */
static mdp_code complete_policy(const Selection *selection) {
    PolicyEvaluation *evaluation = selection->evaluation;
    for (int32_t node = 0; node < selection->full->node_count; node++) {
        if (evaluation->policy[node] == MDP_NONE && selection->stops[node]) {
            evaluation->policy[node] = selection->base[node];
        }
    }
    PolicySearch search = {.is_allowed = selection->is_allowed, .minimizes_steps = true};
    int32_t settled_count = 0;
    return search_policy(selection->problem->context, selection->full, search, evaluation->policy,
                         evaluation->order, &settled_count);
}

/* Clears the policy in each recurrent class of the analyzed chain that stops, or else in each that
 * does not. Returns the number of those classes. */
static int32_t clear_recurrent_classes(const Selection *selection, bool clears_stopping) {
    PolicyEvaluation *evaluation = selection->evaluation;
    const Components *components = &evaluation->system.components;
    int32_t count = 0;
    for (int32_t i = 0; i < components->count; i++) {
        if (!chain_system_is_recurrent(&evaluation->system, i)) {
            continue;
        }
        bool stops = true;
        for (int32_t j = components->start[i]; j < components->start[i + 1]; j++) {
            int32_t node = components->states[j];
            stops &=
                selection->full->reward[evaluation->policy[node]] == 0 && may_stop(selection, node);
        }
        count += stops == clears_stopping;
        for (int32_t j = components->start[i]; j < components->start[i + 1]; j++) {
            int32_t *pair = &evaluation->policy[components->states[j]];
            *pair = stops == clears_stopping ? MDP_NONE : *pair;
        }
    }
    return count;
}

/* Builds and factorizes a candidate, and counts the most steps in which it collects a value. With
 * `keeps_first`, the nodes from which the first tied pairs surely stop keep those. */
static mdp_code prepare_candidate(const Selection *selection, bool keeps_first, double *steps) {
    PolicyEvaluation *evaluation = selection->evaluation;
    int32_t class_count = 0;
    bool needs_search = !keeps_first || selection->component->ends.count > 0;
    clear_policy(selection->full, evaluation->policy);
    if (keeps_first) {
        memcpy(evaluation->policy, selection->first, get_policy_bytes(selection));
        RETURN_IF_ERROR(evaluation_analyze(evaluation, &class_count));
        if (class_count > 0 && clear_recurrent_classes(selection, false) > 0) {
            evaluation_clear_predecessors(evaluation);
            needs_search = true;
        }
    }
    if (needs_search) {
        RETURN_IF_ERROR(complete_policy(selection));
        RETURN_IF_ERROR(evaluation_analyze(evaluation, &class_count));
    }
    memcpy(selection->candidate, evaluation->policy, get_policy_bytes(selection));
    if (class_count > 0 && clear_recurrent_classes(selection, true) > 0) {
        RETURN_IF_ERROR(evaluation_analyze(evaluation, &class_count));
    }
    *steps = INFINITY;
    if (class_count == 0) {
        RETURN_IF_ERROR(evaluation_factorize(evaluation, nullptr, 0));
        RETURN_IF_ERROR(evaluation_count_moves(evaluation, steps));
        *steps = 0;
        for (int32_t node = 0; node < selection->full->node_count; node++) {
            bool has_value = get_estimate(selection, node)->value.high != 0;
            *steps = max_double(*steps, has_value ? fabs(evaluation->steps[node]) : 0);
        }
    }
    return MDP_OK;
}

static double get_deficit(const Estimate *estimate, DoubleDouble lower_bound) {
    return max_double(0, double_double_subtract(estimate->value, lower_bound)) *
               (1 + 4 * DBL_EPSILON) +
           double_double_bound_rounding(estimate->value);
}

static mdp_code try_candidate(const Selection *selection, bool *is_selected) {
    PolicyEvaluation *evaluation = selection->evaluation;
    int32_t node_count = selection->full->node_count;
    for (int32_t node = 0; node < node_count; node++) {
        bool stops = evaluation->policy[node] == MDP_NONE;
        evaluation->value[node] = stops ? (DoubleDouble){} : get_estimate(selection, node)->value;
    }
    double moves = vector_compute_range(node_count, evaluation->steps).max_abs_value;
    Precision precision = get_lower_precision(selection->slack);
    precision.slack =
        min_double(precision.slack, TIED_POLICY_RELATIVE_DEFICIT / (-2 * precision.shift * moves));
    evaluation_set_boundary(evaluation, BOUNDARY_POLICY);
    RETURN_IF_ERROR(evaluation_refine(evaluation, precision, is_selected));
    for (int32_t node = 0; *is_selected && node < node_count; node++) {
        const Estimate *estimate = get_estimate(selection, node);
        *is_selected = get_deficit(estimate, evaluation->value[node]) <=
                       get_allowed_deficit(selection->problem, estimate) + 0x1p-900;
    }
    for (int32_t node = 0; *is_selected && node < node_count; node++) {
        Estimate *estimate = get_estimate(selection, node);
        estimate->deficit = get_deficit(estimate, evaluation->value[node]);
    }
    if (*is_selected) {
        store_policy(selection, selection->candidate);
    }
    return MDP_OK;
}

/* The first tied pairs are preferred, unless the fastest ones are far faster. */
static mdp_code try_tied_pairs(const Selection *selection, bool *is_selected) {
    double first_steps = 0;
    double least_steps = 0;
    selection->evaluation->max_krylov_iterations = MAX_TIE_KRYLOV_ITERATIONS;
    RETURN_IF_ERROR(prepare_candidate(selection, true, &first_steps));
    bool prefers_first = first_steps <= MAX_UNCOMPARED_STEPS;
    if (!prefers_first) {
        RETURN_IF_ERROR(prepare_candidate(selection, false, &least_steps));
        prefers_first = isfinite(first_steps) && first_steps <= MAX_STEP_RATIO * least_steps;
        RETURN_IF_ERROR(prefers_first ? prepare_candidate(selection, true, &first_steps) : MDP_OK);
    }
    if (prefers_first) {
        RETURN_IF_ERROR(try_candidate(selection, is_selected));
        RETURN_IF_ERROR(*is_selected ? MDP_OK : prepare_candidate(selection, false, &least_steps));
    }
    return *is_selected || isinf(least_steps) ? MDP_OK : try_candidate(selection, is_selected);
}

/* Sets the deficits of the solver's policy, if those of the boundary exceed its errors. */
static mdp_code bound_base_deficits(const Selection *selection, PolicyEvaluation *solved) {
    const Submodel *quotient = solved->submodel;
    double excess = 0;
    for (int32_t i = 0; i < quotient->size - quotient->node_count; i++) {
        excess = max_double(excess, quotient->boundary[i].deficit - quotient->boundary[i].error);
    }
    bool is_accurate = false;
    if (excess > 0) {
        evaluation_set_boundary(solved, BOUNDARY_POLICY);
        RETURN_IF_ERROR(
            evaluation_refine(solved, get_lower_precision(solved->slack), &is_accurate));
    }
    for (int32_t node = 0; excess > 0 && node < selection->full->node_count; node++) {
        Estimate *estimate = get_estimate(selection, node);
        DoubleDouble lower =
            solved->value[end_components_get_group(&selection->component->ends, node)];
        estimate->deficit = is_accurate ? get_deficit(estimate, lower) : estimate->error + excess;
    }
    return MDP_OK;
}

static mdp_code select_base_policy(const Selection *selection) {
    if (selection->component->ends.count == 0) {
        store_policy(selection, selection->base);
        return MDP_OK;
    }
    for (int32_t pair = 0; pair < selection->full->rows.count; pair++) {
        selection->is_allowed[pair] = is_used_by_solver(selection, pair);
    }
    clear_policy(selection->full, selection->evaluation->policy);
    RETURN_IF_ERROR(complete_policy(selection));
    store_policy(selection, selection->evaluation->policy);
    return MDP_OK;
}

mdp_code select_total_policy(const UndiscountedProblem *problem, const CyclicComponent *component,
                             PolicyEvaluation *solved, UndiscountedSolution *solution) {
    SCOPED_ARENA arena = {.context = problem->context};
    const Submodel *full = &component->full;
    Selection selection = {
        problem, component, full, solution, .evaluation = solved, .slack = solved->slack};
    selection.base = ARENA_ARRAY(&arena, int32_t, full->node_count);
    selection.first = ARENA_ZEROS(&arena, int32_t, full->node_count);
    selection.candidate = ARENA_ARRAY(&arena, int32_t, full->node_count);
    selection.is_allowed = ARENA_ARRAY(&arena, bool, full->rows.count);
    selection.stops = ARENA_ARRAY(&arena, bool, full->node_count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    SCOPED_EVALUATION expanded = {};
    if (component->ends.count > 0) {
        RETURN_IF_ERROR(evaluation_create(problem->context, full, &expanded));
        selection.evaluation = &expanded;
    }
    expand_solved_policy(&selection, solved->policy);
    bool is_selected = false;
    if (problem->breaks_ties) {
        RETURN_IF_ERROR(bound_base_deficits(&selection, solved));
        find_tied_pairs(&selection);
        if (memcmp(selection.first, selection.base, get_policy_bytes(&selection)) != 0) {
            RETURN_IF_ERROR(try_tied_pairs(&selection, &is_selected));
        }
    }
    return is_selected ? MDP_OK : select_base_policy(&selection);
}
