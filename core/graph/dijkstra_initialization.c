/* Dijkstra's algorithm, backward from the goals. A transition to an unsettled state is treated as a
 * self-loop, since its value will be similar. The result is exact for a deterministic model. */
#include "core/graph/dijkstra_initialization.h"

#include "core/base/heap.h"
#include "core/base/parallel_range.h"

/* Both are 0 until the state is settled, so one pass over a row gives two expectations. */
typedef struct {
    double value, is_settled;
} Label;

typedef struct {
    mdp_model model;
    const mdp_rows *predecessors;
    double discount;
    InitialEstimate estimate;
    double last_settled_value; /* an upper bound for all unsettled states */
    int32_t unsettled_count;
    Label *labels;
    IndexedHeap heap;
} Search;

static bool is_absorbing(const mdp_model *model, int32_t state) {
    for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        int32_t row = model->row[pair];
        if (row_get_length(&model->rows, row) > 1 ||
            model->rows.next[model->rows.start[row]] != state) {
            return false;
        }
    }
    return true;
}

bool model_has_absorbing_state(const mdp_model *model) {
    int32_t state = model->size - 1;
    while (state >= 0 && !is_absorbing(model, state)) {
        state--;
    }
    return state >= 0;
}

static void relax_state(Search *search, int32_t state) {
    const mdp_model *model = &search->model;
    double discount = search->discount;
    double best = -INFINITY;
    int32_t best_pair = model->first_pair[state];
    for (int32_t pair = best_pair; pair < model->first_pair[state + 1]; pair++) {
        Label mean = {};
        int32_t row = model->row[pair];
        for (int32_t k = model->rows.start[row]; k < model->rows.start[row + 1]; k++) {
            mean.value += model->rows.probability[k] * search->labels[model->rows.next[k]].value;
            mean.is_settled +=
                model->rows.probability[k] * search->labels[model->rows.next[k]].is_settled;
        }
        double self_loop_weight = discount - discount * mean.is_settled;
        double q = model->reward[pair] + discount * mean.value;
        q = min_double(q / (1 - self_loop_weight),
                       q + self_loop_weight * search->last_settled_value);
        best_pair += (pair - best_pair) & -(int32_t)(q > best); /* a branch is often mispredicted */
        best = max_double(best, q);
    }
    if (!search->estimate.lower_bound || best > search->estimate.lower_bound[state]) {
        search->estimate.policy[state] = best_pair;
        heap_set_key(&search->heap, state, isfinite(best) ? best : 0);
    }
}

static mdp_code settle_reachable_states(const mdp_context *context, Search *search) {
    const mdp_rows *predecessors = search->predecessors;
    size_t work = 4 * (size_t)search->model.transitions / (size_t)search->model.size;
    while (search->heap.count > 0) {
        RETURN_IF_ERROR(poll_cancellation(context, search->unsettled_count, work));
        HeapEntry best = heap_pop(&search->heap);
        search->labels[best.item] = (Label){best.key, 1};
        search->last_settled_value = search->estimate.value[best.item] = best.key;
        search->estimate.order[--search->unsettled_count] = best.item;
        for (int32_t k = predecessors->start[best.item]; k < predecessors->start[best.item + 1];
             k++) {
            if (search->labels[predecessors->next[k]].is_settled == 0) {
                relax_state(search, predecessors->next[k]);
            }
        }
    }
    return MDP_OK;
}

mdp_code dijkstra_estimate_values(const mdp_context *context, const mdp_model *model,
                                  const mdp_rows *predecessors, double discount,
                                  const InitialEstimate *estimate) {
    SCOPED_ARENA arena = {.context = context};
    Search search = {*model,
                     predecessors,
                     discount,
                     *estimate,
                     INFINITY,
                     model->size,
                     .labels = ARENA_ZEROS(&arena, Label, model->size)};
    search.heap = heap_create(&arena, model->size);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int32_t state = 0; state < model->size; state++) {
        if (estimate->lower_bound) {
            heap_set_key(&search.heap, state, estimate->lower_bound[state]);
        } else if (is_absorbing(model, state)) {
            relax_state(&search, state);
        }
    }
    RETURN_IF_ERROR(settle_reachable_states(context, &search));
    for (int32_t state = 0; state < model->size; state++) {
        if (search.labels[state].is_settled == 0) {
            relax_state(&search, state);
            RETURN_IF_ERROR(settle_reachable_states(context, &search));
        }
    }
    return MDP_OK;
}
