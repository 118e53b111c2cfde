#include "core/graph/proper_policy.h"

#include "core/base/parallel_range.h"
#include "core/graph/predecessors.h"

#include <string.h>

/* A set of states with pairs that stay inside it, and a search backwards through them. */
typedef struct {
    const mdp_context *context;
    const mdp_model *model;
    PredecessorIndex predecessors;
    bool *is_enabled;       /* by pair: it stays inside */
    int32_t *enabled_count; /* by state: 0 once it is outside */
    bool *row_seen;
    int32_t *queue;
    int32_t head, tail;
    double *level; /* by state: steps from the search's sources, or infinity */
} Region;

static mdp_code region_create(Arena *arena, const mdp_model *model, Region *region) {
    *region =
        (Region){arena->context, model, .predecessors = predecessor_index_create(arena, model)};
    region->is_enabled = ARENA_ARRAY(arena, bool, model->first_pair[model->size]);
    region->enabled_count = ARENA_ARRAY(arena, int32_t, model->size);
    region->row_seen = ARENA_ARRAY(arena, bool, model->rows.count);
    region->queue = ARENA_ARRAY(arena, int32_t, model->size);
    region->level = ARENA_ARRAY(arena, double, model->size);
    return arena->failed ? MDP_OUT_OF_MEMORY : MDP_OK;
}

static void enable_pairs(Region *region, bool only_zero_reward) {
    const mdp_model *model = region->model;
    region->head = region->tail = 0;
    for (int32_t state = 0; state < model->size; state++) {
        region->enabled_count[state] = 0;
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            region->is_enabled[pair] = !only_zero_reward || model->reward[pair] == 0;
            region->enabled_count[state] += region->is_enabled[pair];
        }
        if (region->enabled_count[state] == 0) {
            region->queue[region->tail++] = state;
        }
    }
}

typedef void PairVisitor(Region *region, int32_t pair, int32_t successor);

/* Empties the queue, visiting once each enabled pair that leads to a state in it. */
static mdp_code drain_queue(Region *region, PairVisitor *visit) {
    const mdp_rows *incoming_rows = &region->predecessors.rows_by_successor;
    const mdp_rows *row_pairs = &region->predecessors.pairs_by_row;
    size_t work = (size_t)region->model->transitions / (size_t)region->model->size + 1;
    memset(region->row_seen, 0, (size_t)row_pairs->count * sizeof(bool));
    RETURN_IF_ERROR(check_cancellation(region->context, (size_t)row_pairs->count));
    for (; region->head < region->tail; region->head++) {
        int32_t state = region->queue[region->head];
        RETURN_IF_ERROR(poll_cancellation(region->context, region->head, work));
        for (int32_t k = incoming_rows->start[state]; k < incoming_rows->start[state + 1]; k++) {
            int32_t row = incoming_rows->next[k];
            for (int32_t j = row_pairs->start[row];
                 !region->row_seen[row] && j < row_pairs->start[row + 1]; j++) {
                if (region->is_enabled[row_pairs->next[j]]) {
                    visit(region, row_pairs->next[j], state);
                }
            }
            region->row_seen[row] = true;
        }
    }
    region->head = region->tail = 0;
    return MDP_OK;
}

/* A pair that can lead outside is disabled, and a state with no enabled pair is outside. */
static void disable_pair(Region *region, int32_t pair, int32_t) {
    int32_t state = region->predecessors.state[pair];
    region->is_enabled[pair] = false;
    if (--region->enabled_count[state] == 0) {
        region->queue[region->tail++] = state;
    }
}

static void visit_state(Region *region, int32_t pair, int32_t successor) {
    int32_t state = region->predecessors.state[pair];
    if (isinf(region->level[state])) {
        region->level[state] = region->level[successor] + 1;
        region->queue[region->tail++] = state;
    }
}

static mdp_code search_backward(Region *region, const bool *sources) {
    for (int32_t state = 0; state < region->model->size; state++) {
        region->level[state] = sources[state] ? 0 : INFINITY;
        if (sources[state]) {
            region->queue[region->tail++] = state;
        }
    }
    return drain_queue(region, visit_state);
}

/* Shrinks the region to the states that have a proper policy. */
static mdp_code restrict_to_proper_states(Region *region, const bool *is_zero_recurrent) {
    const mdp_model *model = region->model;
    enable_pairs(region, false);
    for (;;) {
        mdp_code code = search_backward(region, is_zero_recurrent);
        for (int32_t state = 0; state < model->size && code == MDP_OK; state++) {
            if (isinf(region->level[state]) && region->enabled_count[state] > 0) {
                int32_t first = model->first_pair[state];
                memset(region->is_enabled + first, 0,
                       (size_t)(model->first_pair[state + 1] - first) * sizeof(bool));
                region->enabled_count[state] = 0;
                region->queue[region->tail++] = state;
            }
        }
        if (code != MDP_OK || region->tail == 0) {
            return code;
        }
        RETURN_IF_ERROR(drain_queue(region, disable_pair));
    }
}

/* Any enabled pair that can reach a lower level is proper. The one with the lowest expected level
 * also keeps the absorption time short, and so the linear system well conditioned. */
static int32_t select_steepest_pair(const Region *region, int32_t state, const double *mean,
                                    const double *lowest) {
    const mdp_model *model = region->model;
    int32_t best = MDP_NONE;
    for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        int32_t row = model->row[pair];
        if (region->is_enabled[pair] && lowest[row] < region->level[state] &&
            (best == MDP_NONE || mean[row] < mean[model->row[best]])) {
            best = pair;
        }
    }
    return best;
}

static mdp_code select_proper_pairs(Arena *arena, const Region *region,
                                    const bool *is_zero_recurrent, int32_t *policy) {
    const mdp_rows *rows = &region->model->rows;
    double *mean = ARENA_ARRAY(arena, double, rows->count);
    double *lowest = ARENA_ARRAY(arena, double, rows->count);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t row = 0; row < rows->count; row++) {
        mean[row] = row_dot(rows, row, region->level);
        lowest[row] = INFINITY;
        for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
            lowest[row] = min_double(lowest[row], region->level[rows->next[k]]);
        }
    }
    for (int32_t state = 0; state < region->model->size; state++) {
        policy[state] = is_zero_recurrent[state]
                            ? policy[state]
                            : select_steepest_pair(region, state, mean, lowest);
    }
    return MDP_OK;
}

static mdp_code find_zero_reward_states(Region *region, int32_t *policy, bool *is_zero_recurrent) {
    enable_pairs(region, true);
    mdp_code code = drain_queue(region, disable_pair);
    for (int32_t state = 0; state < region->model->size; state++) {
        is_zero_recurrent[state] = region->enabled_count[state] > 0;
        policy[state] = region->model->first_pair[state];
        while (is_zero_recurrent[state] && !region->is_enabled[policy[state]]) {
            policy[state]++;
        }
    }
    return code;
}

mdp_code find_proper_policy(const mdp_context *context, const mdp_model *model, int32_t *policy,
                            bool *is_zero_recurrent) {
    SCOPED_ARENA arena = {.context = context};
    Region region;
    RETURN_IF_ERROR(region_create(&arena, model, &region));
    RETURN_IF_ERROR(find_zero_reward_states(&region, policy, is_zero_recurrent));
    RETURN_IF_ERROR(restrict_to_proper_states(&region, is_zero_recurrent));
    return select_proper_pairs(&arena, &region, is_zero_recurrent, policy);
}
