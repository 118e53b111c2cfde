#include "core/undiscounted/component/submodel.h"

#include "core/base/error.h"

SubmodelSource submodel_source_create(Arena *arena, const mdp_model *model,
                                      const Estimate *estimates) {
    SubmodelSource source = {.model = model, .estimates = estimates};
    source.node_of = ARENA_ARRAY(arena, int32_t, model->size);
    source.boundary_states = ARENA_ARRAY(arena, int32_t, model->size);
    for (int32_t state = 0; !arena->failed && state < model->size; state++) {
        source.node_of[state] = MDP_NONE;
    }
    return source;
}

static mdp_code allocate_submodel(Arena *arena, int32_t node_count, size_t pair_count,
                                  size_t nonzero_count, Submodel *submodel) {
    if (pair_count >= INT32_MAX) {
        return MDP_OUT_OF_MEMORY;
    }
    mdp_rows rows = rows_allocate(arena, (int32_t)pair_count + 1, nonzero_count);
    *submodel = (Submodel){.node_count = node_count, .size = node_count, .rows = rows};
    submodel->first_pair = ARENA_ARRAY(arena, int32_t, (size_t)node_count + 1);
    submodel->reward = ARENA_ARRAY(arena, double, pair_count);
    submodel->pair_node = ARENA_ARRAY(arena, int32_t, pair_count);
    submodel->source_pair = ARENA_ARRAY(arena, int32_t, pair_count);
    return arena_get_status(arena);
}

/* Appends the pair whose entries were written up to index `end`. */
static void append_pair(Submodel *submodel, int32_t node, int32_t source_pair, double reward,
                        int32_t end) {
    int32_t pair = submodel->rows.count++;
    submodel->rows.start[pair + 1] = end;
    submodel->reward[pair] = reward;
    submodel->pair_node[pair] = node;
    submodel->source_pair[pair] = source_pair;
}

static mdp_code finish_submodel(Arena *arena, Submodel *submodel) {
    mdp_rows *rows = &submodel->rows;
    submodel->first_pair[submodel->node_count] = rows->count;
    rows->start[rows->count + 1] = rows->start[rows->count];
    CsrView view = csr_view_create(rows);
    RETURN_IF_ERROR(check_cancellation(arena->context, view.nonzero_count));
    submodel->predecessors = csr_transpose(arena, &view, submodel->size, true);
    return arena_get_status(arena);
}

/* Returns the boundary node of `state`, or MDP_NONE if pairs that lead to it are omitted. */
static int32_t add_boundary_node(const SubmodelSource *source, int32_t state, Submodel *submodel) {
    if (!source->estimates || !estimate_is_finite(&source->estimates[state])) {
        return MDP_NONE;
    }
    source->boundary_states[submodel->size - submodel->node_count] = state;
    return source->node_of[state] = submodel->size++;
}

static void extract_pair(const SubmodelSource *source, int32_t node, int32_t pair,
                         Submodel *submodel) {
    const mdp_model *model = source->model;
    const mdp_rows *rows = &model->rows;
    int32_t end = submodel->rows.start[submodel->rows.count];
    for (int32_t k = rows->start[model->row[pair]]; k < rows->start[model->row[pair] + 1]; k++) {
        int32_t next = source->node_of[rows->next[k]];
        next = next == MDP_NONE ? add_boundary_node(source, rows->next[k], submodel) : next;
        if (next == MDP_NONE) {
            return;
        }
        submodel->rows.next[end] = next;
        submodel->rows.probability[end] = rows->probability[k];
        end += next != node;
    }
    append_pair(submodel, node, pair, model->reward[pair], end);
}

static mdp_code extract_nodes(const mdp_context *context, const SubmodelSource *source,
                              const int32_t *states, size_t node_work, Submodel *submodel) {
    const mdp_model *model = source->model;
    for (int32_t node = 0; node < submodel->node_count; node++) {
        RETURN_IF_ERROR(poll_cancellation(context, node, node_work));
        prefetch_states(model, states, node, submodel->node_count);
        submodel->first_pair[node] = submodel->rows.count;
        int32_t end = model->first_pair[states[node] + 1];
        for (int32_t pair = model->first_pair[states[node]]; pair < end; pair++) {
            if (model->reward[pair] > -INFINITY) {
                extract_pair(source, node, pair, submodel);
            }
        }
    }
    return MDP_OK;
}

mdp_code submodel_extract(Arena *arena, const SubmodelSource *source, const int32_t *states,
                          int32_t count, Submodel *submodel) {
    const mdp_model *model = source->model;
    size_t pair_count = 0;
    size_t nonzero_count = 0;
    for (int32_t node = 0; node < count; node++) {
        int32_t end = model->first_pair[states[node] + 1];
        for (int32_t pair = model->first_pair[states[node]]; pair < end; pair++) {
            pair_count++;
            nonzero_count += (size_t)row_get_length(&model->rows, model->row[pair]);
        }
    }
    RETURN_IF_ERROR(allocate_submodel(arena, count, pair_count, nonzero_count, submodel));
    for (int32_t node = 0; node < count; node++) {
        source->node_of[states[node]] = node;
    }
    mdp_code code = extract_nodes(arena->context, source, states,
                                  nonzero_count / ((size_t)count + 1), submodel);
    submodel->boundary = ARENA_ARRAY(arena, Estimate, submodel->size - count);
    for (int32_t node = 0; node < submodel->size; node++) {
        int32_t state = node < count ? states[node] : source->boundary_states[node - count];
        source->node_of[state] = MDP_NONE;
        if (node >= count && submodel->boundary) {
            submodel->boundary[node - count] = source->estimates[state];
        }
    }
    return code == MDP_OK ? finish_submodel(arena, submodel) : code;
}

static void collapse_node(const Submodel *source, const Partition *partition, int32_t node,
                          Submodel *quotient) {
    const mdp_rows *rows = &source->rows;
    int32_t group = partition->group_of[node];
    for (int32_t pair = source->first_pair[node]; pair < source->first_pair[node + 1]; pair++) {
        int32_t begin = quotient->rows.start[quotient->rows.count];
        int32_t end = begin;
        for (int32_t k = rows->start[pair]; k < rows->start[pair + 1]; k++) {
            int32_t next = rows->next[k];
            next = next < source->node_count ? partition->group_of[next]
                                             : next - source->node_count + partition->count;
            quotient->rows.next[end] = next;
            quotient->rows.probability[end] = rows->probability[k];
            end += next != group;
        }
        if (end > begin) {
            append_pair(quotient, group, pair, source->reward[pair], end);
        }
    }
}

static void append_stop_pair(Submodel *quotient, int32_t node, const Estimate *stop_value) {
    int32_t entry = quotient->rows.start[quotient->rows.count];
    quotient->boundary[quotient->size - quotient->node_count] = *stop_value;
    quotient->rows.next[entry] = quotient->size++;
    quotient->rows.probability[entry] = 1;
    append_pair(quotient, node, MDP_NONE, 0, entry + 1);
}

mdp_code submodel_collapse(Arena *arena, const Submodel *source, const Partition *partition,
                           const Estimate *const *stop_value, Submodel *quotient) {
    const mdp_rows *rows = &source->rows;
    int32_t boundary_count = source->size - source->node_count;
    size_t stop_count = 0;
    for (int32_t group = 0; stop_value && group < partition->count; group++) {
        stop_count += stop_value[group] != nullptr;
    }
    RETURN_IF_ERROR(allocate_submodel(arena, partition->count, (size_t)rows->count + stop_count,
                                      (size_t)rows->start[rows->count] + stop_count, quotient));
    quotient->boundary = ARENA_ARRAY(arena, Estimate, (size_t)boundary_count + stop_count);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t i = 0; i < boundary_count; i++) {
        quotient->boundary[i] = source->boundary[i];
    }
    quotient->size += boundary_count;
    for (int32_t group = 0; group < partition->count; group++) {
        quotient->first_pair[group] = quotient->rows.count;
        if (stop_value && stop_value[group]) {
            append_stop_pair(quotient, group, stop_value[group]);
        }
        for (int32_t i = partition->start[group]; i < partition->start[group + 1]; i++) {
            collapse_node(source, partition, partition->nodes[i], quotient);
        }
    }
    return finish_submodel(arena, quotient);
}

bool submodel_has_internal_reward(const Submodel *submodel, const Partition *partition) {
    const mdp_rows *rows = &submodel->rows;
    bool is_found = false;
    for (int32_t pair = 0; pair < rows->count; pair++) {
        int32_t group = partition->group_of[submodel->pair_node[pair]];
        bool gains = submodel->reward[pair] > 0;
        for (int32_t k = rows->start[pair]; gains && k < rows->start[pair + 1]; k++) {
            gains =
                rows->next[k] < submodel->node_count && partition->group_of[rows->next[k]] == group;
        }
        is_found |= gains;
    }
    return is_found;
}
