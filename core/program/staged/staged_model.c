#include "core/program/staged/staged_model.h"

#include "core/base/compensated_sum.h"
#include "core/base/error.h"
#include "core/base/parallel_range.h"
#include "core/program/base/limits.h"

/* Below this many transitions, rows are cheap, and they allow factorization and local accuracy. */
static constexpr double MIN_STAGED_TRANSITIONS = 4e6;
/* Under MDP_AVERAGE only rows can solve a multichain model, so they are kept for longer. */
static constexpr double MIN_STAGED_AVERAGE_TRANSITIONS = 5e7;
/* What a stored transition costs, in cells of an array, stored outcomes and vectorized products. */
static constexpr double CELLS_PER_TRANSITION = 0.5;
static constexpr double OUTCOMES_PER_TRANSITION = 0.25;
static constexpr double PRODUCTS_PER_TRANSITION = 16;

bool can_stage_program(const ActionSpace *actions, const Plan *plan, mdp_criterion criterion) {
    bool can_terminate = plan->state.can_terminate || plan->pair.can_terminate;
    for (int32_t i = 0; i < plan->stage_count; i++) {
        can_terminate |= plan->stages[i].outcome.can_terminate;
    }
    return criterion != MDP_TOTAL && plan->stage_count > 0 && !can_terminate &&
           !plan->ir->info.continuous_time && actions->table_count == 1 && !plan->pair.uses_period;
}

static bool has_finite_rewards(const double *amounts, size_t count, size_t stride) {
    bool are_finite = true;
    for (size_t i = 0; i < count; i++) {
        are_finite &= fabs(amounts[i * stride]) <= DBL_MAX / 2;
    }
    return are_finite;
}

static size_t get_expectation_stride(const StagedRows *rows) {
    return (size_t)rows->graph.plan->quantity_count + 1;
}

static bool can_apply_rows(const StagedRows *rows) {
    return rows->max_cell_count <= MAX_ENTRIES &&
           has_finite_rewards(rows->graph.expectations, (size_t)rows->graph.layers[0].element_count,
                              get_expectation_stride(rows));
}

bool can_stage_rows(const StagedRows *rows, const PairTable *pairs) {
    return can_apply_rows(rows) &&
           has_finite_rewards(pairs->amounts.items, pairs->amounts.count, 1);
}

bool should_stage_rows(const StagedRows *rows, const PairTable *pairs, mdp_criterion criterion,
                       int32_t period_count) {
    double row_count = min_double((double)pairs->action.count, rows->graph.layers[0].element_count *
                                                                   (double)pairs->offsets.count);
    double transitions = row_count * rows->row_length * period_count;
    return transitions >= (criterion == MDP_AVERAGE ? MIN_STAGED_AVERAGE_TRANSITIONS
                                                    : MIN_STAGED_TRANSITIONS) &&
           rows->max_cell_count <= CELLS_PER_TRANSITION * transitions &&
           rows->outcome_count <= OUTCOMES_PER_TRANSITION * transitions &&
           rows->product_count <= PRODUCTS_PER_TRANSITION * transitions;
}

static mdp_code create_period_rows(StagedPeriods *staged, int32_t period, Failure *failure) {
    StagedRows *rows = &staged->rows[period];
    staged->pairs.period = period;
    if (period > 0) {
        RETURN_IF_ERROR(
            layer_graph_create(staged->arena.context, &staged->pairs, &rows->graph, failure));
        RETURN_IF_ERROR(staged_rows_measure(rows, staged->pairs.offsets.count));
    }
    if (!can_apply_rows(rows)) {
        return set_failure(failure, MDP_TOO_LARGE, rows->graph.plan->stages[0].draw->location,
                           "a model of this size needs finite amounts after its draws, and at most "
                           "{} values between two draws",
                           MAX_ENTRIES, 0);
    }
    return staged_rows_prepare(rows, &staged->pairs);
}

typedef struct {
    const PairTable *pairs;
    const StagedRows *rows;
    double *reward;
} PairPass;

static ReductionStats assign_rows(const void *argument, int32_t begin, int32_t end) {
    const PairTable *pairs = ((const PairPass *)argument)->pairs;
    for (int32_t pair = begin; pair < end; pair++) {
        pairs->element.items[pair] = (pairs->element.items[pair] * (int32_t)pairs->offsets.count) +
                                     pairs->offset_index.items[pair];
    }
    return REDUCTION_IDENTITY;
}

static ReductionStats add_expected_rewards(const void *argument, int32_t begin, int32_t end) {
    const PairPass *pass = argument;
    size_t stride = get_expectation_stride(pass->rows);
    for (int32_t pair = begin; pair < end; pair++) {
        double immediate = pass->pairs->amounts.items[pair];
        double later =
            pass->rows->graph.expectations[(size_t)pass->pairs->element.items[pair] * stride];
        pass->reward[pair] = flush_rounding_error(immediate + later, fabs(immediate));
    }
    return REDUCTION_IDENTITY;
}

/* Periods whose draws pay nothing share the pairs' own rewards. Returns nullptr on failure. */
static double *compute_rewards(StagedPeriods *staged, const StagedRows *rows) {
    const PairTable *pairs = &staged->pairs;
    bool pays = false;
    for (int32_t element = 0; element < rows->graph.layers[0].element_count; element++) {
        pays |= rows->graph.expectations[(size_t)element * get_expectation_stride(rows)] != 0;
    }
    PairPass pass = {pairs, rows, pairs->amounts.items};
    if (pays && staged->period_count > 1) {
        pass.reward = ARENA_ARRAY(&staged->arena, double, pairs->action.count);
    }
    if (pays && pass.reward) {
        parallel_reduce(staged->arena.context, (int32_t)pairs->action.count,
                        2 * pairs->action.count, add_expected_rewards, &pass);
    }
    return pass.reward;
}

/* The first pair that can reach an excluded state among the first `count` final codes. */
static int32_t find_escaping_pair(const StagedPeriods *staged, const StagedRows *rows,
                                  StagedBuffers buffers, size_t count) {
    double *is_excluded = staged_buffers_get_input(rows, buffers);
    for (size_t i = 0; i < rows->final_width; i++) {
        is_excluded[i] = i < count && rows->final_states[i] == MDP_NONE;
    }
    const double *probability = staged_rows_run_draws(staged->arena.context, rows, buffers);
    for (int32_t pair = 0; (size_t)pair < staged->pairs.action.count; pair++) {
        if (probability[staged->pairs.element.items[pair]] > 0) {
            return pair;
        }
    }
    return MDP_NONE;
}

/* If some pair can reach an excluded state, bisection over the final codes finds which. */
static mdp_code check_next_states(const StagedPeriods *staged, const StagedRows *rows,
                                  Failure *failure) {
    SCOPED_ARENA arena = {.context = staged->arena.context};
    StagedBuffers buffers = staged_buffers_allocate(&arena, rows);
    RETURN_IF_ERROR(arena_get_status(&arena));
    size_t high = rows->final_width;
    int32_t pair = find_escaping_pair(staged, rows, buffers, high);
    if (pair == MDP_NONE) {
        return MDP_OK;
    }
    for (size_t low = 0; low + 1 < high;) {
        RETURN_IF_ERROR(check_cancellation(arena.context, (size_t)rows->product_count));
        size_t middle = low + ((high - low) / 2);
        int32_t found = find_escaping_pair(staged, rows, buffers, middle);
        pair = found == MDP_NONE ? pair : found;
        *(found == MDP_NONE ? &low : &high) = middle;
    }
    report_excluded_state(staged->pairs.states,
                          staged_rows_get_final_code(rows, &staged->pairs, high - 1), failure);
    pair_table_locate_failure(&staged->pairs, pair, failure);
    return failure->code;
}

static mdp_code create_model(StagedPeriods *staged, int32_t period, Failure *failure) {
    const PairTable *pairs = &staged->pairs;
    const StateSpace *states = pairs->states;
    RETURN_IF_ERROR(create_period_rows(staged, period, failure));
    staged->models[period] = (StagedModel){
        {.states = states->count,
         .size = states->count,
         .actions = pairs->actions->count,
         .sense = states->plan->ir->info.minimize ? -1 : 1,
         .first_pair = pairs->first_pair,
         .action = pairs->action.items,
         .reward = compute_rewards(staged, &staged->rows[period]),
         .row = pairs->element.items,
         .terminal_value = states->terminal_values.items,
         .pairs = (int64_t)pairs->action.count},
        &staged->rows[period],
    };
    return arena_get_status(&staged->arena);
}

mdp_code staged_periods_create(PairTable *pairs, StagedRows *first_rows, int32_t period_count,
                               StagedPeriods *staged, Failure *failure) {
    const mdp_context *context = first_rows->arena.context;
    *staged = (StagedPeriods){*pairs, .arena = {.context = context}};
    *pairs = (PairTable){};
    staged->rows = ARENA_ZEROS(&staged->arena, StagedRows, (size_t)period_count);
    staged->models = ARENA_ARRAY(&staged->arena, StagedModel, (size_t)period_count);
    RETURN_IF_ERROR(arena_get_status(&staged->arena));
    staged->period_count = period_count;
    staged->rows[0] = *first_rows;
    *first_rows = (StagedRows){};
    for (int32_t period = 0; period < period_count; period++) {
        RETURN_IF_ERROR(create_model(staged, period, failure));
    }
    pairs = &staged->pairs;
    parallel_reduce(context, (int32_t)pairs->action.count, pairs->action.count, assign_rows,
                    &(PairPass){.pairs = pairs});
    tuple_set_free(&pairs->elements);
    mdp_free(pairs->offset_index.items);
    pairs->offset_index = (IndexArray){};
    for (int32_t period = 0; pairs->states->code_blocks && period < period_count; period++) {
        pairs->period = period;
        RETURN_IF_ERROR(check_next_states(staged, &staged->rows[period], failure));
    }
    return MDP_OK;
}

void staged_periods_free(StagedPeriods *staged) {
    for (int32_t period = 0; period < staged->period_count; period++) {
        staged_rows_free(&staged->rows[period]);
    }
    pair_table_free(&staged->pairs);
    arena_free(&staged->arena);
    *staged = (StagedPeriods){};
}
