/* Stores each distinct row once, numbered in order of first use, so that a backup computes its
 * expectation once and reads memory sequentially. */
#include "core/model/builder.h"

#include <string.h>

typedef struct {
    const Builder *builder;
    /* [mask + 1] 0 if empty; else a stored row's index + 1, with its hash in the bits above mask */
    uint32_t *slots;
    uint32_t mask;
    int32_t *input_row; /* [count] the input row of each stored row */
    int32_t *latest;    /* [count] its most recent duplicate, which is more likely to be cached */
    int32_t *stored;    /* [rows + 1] stored row index + 1; nullptr unless the input shares rows */
    /* [states] the same for the row that surely leads to a state. Many rows are of that kind, and
     * they need no hashing or comparison. */
    int32_t *stored_sure_move;
    int32_t count;
    size_t nonzero_count;
} RowSet;

static int32_t get_input_row(const Builder *builder, int32_t model_pair) {
    int32_t pair = builder->input_pair[model_pair];
    return pair == MDP_NONE ? builder->data->rows : get_pair_row(builder->data, pair);
}

static double get_row_done_probability(const mdp_model_data *data, int32_t row) {
    return row == data->rows ? 1 : get_done_probability(data->done, row);
}

static int32_t get_stored_length(const Builder *builder, int32_t row) {
    return builder->row_info[row].length + (get_row_done_probability(builder->data, row) > 0);
}

static bool are_rows_equal(const Builder *builder, int32_t first, int32_t second) {
    const mdp_model_data *data = builder->data;
    RowInfo info = builder->row_info[first];
    if (info.hash != builder->row_info[second].hash ||
        info.length != builder->row_info[second].length ||
        get_row_done_probability(data, first) != get_row_done_probability(data, second)) {
        return false;
    }
    size_t length = (size_t)info.length;
    int32_t i = data->row_start[first];
    int32_t j = data->row_start[second];
    if (length > MAX_INLINE_COMPARE_LENGTH) {
        return memcmp(data->next + i, data->next + j, length * sizeof(int32_t)) == 0 &&
               memcmp(data->probability + i, data->probability + j, length * sizeof(double)) == 0;
    }
    bool equal = true;
    for (int32_t end = i + info.length; i < end; i++, j++) {
        equal &= data->next[i] == data->next[j] && data->probability[i] == data->probability[j];
    }
    return equal;
}

static int32_t add_row(RowSet *set, int32_t row) {
    set->nonzero_count += (size_t)get_stored_length(set->builder, row);
    set->input_row[set->count] = set->latest[set->count] = row;
    return set->count++;
}

static bool is_sure_move(const Builder *builder, int32_t row) {
    const mdp_model_data *data = builder->data;
    return builder->row_info[row].length == 1 && get_row_done_probability(data, row) == 0 &&
           data->probability[data->row_start[row]] == 1;
}

static inline int32_t find_or_add_row(RowSet *set, int32_t row) {
    if (is_sure_move(set->builder, row)) {
        const mdp_model_data *data = set->builder->data;
        int32_t *stored = &set->stored_sure_move[data->next[data->row_start[row]]];
        *stored = *stored > 0 ? *stored : add_row(set, row) + 1;
        return *stored - 1;
    }
    uint32_t hash = set->builder->row_info[row].hash;
    uint32_t tag = hash & ~set->mask;
    for (uint32_t probe = 0; probe < MAX_ROW_HASH_PROBES; probe++) {
        uint32_t *slot = &set->slots[(hash + probe) & set->mask];
        if (*slot == 0) {
            *slot = tag | ((uint32_t)set->count + 1);
            break;
        }
        uint32_t stored = (*slot & set->mask) - 1;
        if ((*slot & ~set->mask) == tag && are_rows_equal(set->builder, row, set->latest[stored])) {
            set->latest[stored] = row;
            return (int32_t)stored;
        }
    }
    return add_row(set, row);
}

static int32_t get_stored_row(RowSet *set, int32_t row) {
    if (set->stored && set->stored[row] == 0) {
        set->stored[row] = find_or_add_row(set, row) + 1;
    }
    return set->stored ? set->stored[row] - 1 : find_or_add_row(set, row);
}

static mdp_code assign_row_indices(RowSet *set, mdp_model *model) {
    const Builder *builder = set->builder;
    int32_t pairs = model->first_pair[model->size];
    for (int32_t pair = 0; pair < pairs; pair++) {
        if (pair < pairs - ROW_HASH_PREFETCH_PAIRS) {
            RowInfo ahead =
                builder->row_info[get_input_row(builder, pair + ROW_HASH_PREFETCH_PAIRS)];
            __builtin_prefetch(&set->slots[ahead.length > 1 ? ahead.hash & set->mask : 0]);
        }
        int32_t row = get_input_row(builder, pair);
        model->row[pair] = get_stored_row(set, row);
        if (builder->input_pair[pair] != MDP_NONE) {
            model->transitions += get_stored_length(builder, row);
            model->rows_normalized += builder->row_info[row].normalized;
        }
        RETURN_IF_ERROR(builder_poll(builder, pair));
    }
    return MDP_OK;
}

/* True if packing the rows in order overwrites none that has yet to be moved. */
static bool can_pack_in_place(const RowSet *set, const mdp_model *model) {
    bool ascending = model->size == model->states;
    for (int32_t row = 1; ascending && row < set->count; row++) {
        ascending = set->input_row[row] > set->input_row[row - 1];
    }
    return ascending;
}

static mdp_code pack_rows(const RowSet *set, mdp_model *model) {
    const mdp_model_data *data = set->builder->data;
    mdp_rows *rows = &model->rows;
    int32_t end = 0;
    for (int32_t row = 0; row < set->count; row++) {
        RETURN_IF_ERROR(builder_poll(set->builder, row));
        int32_t input_row = set->input_row[row];
        int32_t from = data->row_start[input_row];
        int32_t length = set->builder->row_info[input_row].length;
        rows->start[row] = end;
        if (length == 1) {
            rows->next[end] = data->next[from];
            rows->probability[end] = data->probability[from];
        } else if (length > 0 && rows->next + end != data->next + from) {
            memmove(rows->next + end, data->next + from, (size_t)length * sizeof(int32_t));
            memmove(rows->probability + end, data->probability + from,
                    (size_t)length * sizeof(double));
        }
        end += length;
        if (get_row_done_probability(data, input_row) > 0) {
            rows->next[end] = model->states;
            rows->probability[end++] = get_row_done_probability(data, input_row);
        }
        if (end - rows->start[row] > model->longest_row) {
            model->longest_row = end - rows->start[row];
        }
    }
    rows->start[set->count] = end;
    rows->count = set->count;
    return MDP_OK;
}

static void *shrink_array(const mdp_context *context, void *array, size_t count, size_t size) {
    void *resized = mdp_resize(context, array, count, size);
    return resized ? resized : array;
}

static mdp_code store_rows(const RowSet *set, mdp_model *model) {
    const mdp_context *context = set->builder->context;
    mdp_model_data *data = set->builder->data;
    mdp_rows *rows = &model->rows;
    rows->start = mdp_allocate(context, (size_t)set->count + 1, sizeof(int32_t));
    if (!rows->start) {
        return MDP_OUT_OF_MEMORY;
    }
    bool in_place = can_pack_in_place(set, model);
    rows->next = in_place ? data->next : mdp_allocate(context, set->nonzero_count, sizeof(int32_t));
    rows->probability =
        in_place ? data->probability : mdp_allocate(context, set->nonzero_count, sizeof(double));
    if (!in_place && (!rows->next || !rows->probability)) {
        return MDP_OUT_OF_MEMORY;
    }
    mdp_code code = pack_rows(set, model);
    if (in_place) {
        data->next = nullptr;
        data->probability = nullptr;
        rows->next = shrink_array(context, rows->next, set->nonzero_count, sizeof(int32_t));
        rows->probability =
            shrink_array(context, rows->probability, set->nonzero_count, sizeof(double));
    }
    return code;
}

/* The model has copied these, so free them to lower peak memory while rows are stored. */
static void free_pair_arrays(mdp_model_data *data) {
    mdp_free(data->pair_state);
    mdp_free(data->pair_action);
    mdp_free(data->reward);
    mdp_free(data->outcome_reward);
    data->pair_state = data->pair_action = nullptr;
    data->reward = data->outcome_reward = nullptr;
}

mdp_code builder_share_rows(Builder *builder) {
    mdp_model *model = builder->model;
    free_pair_arrays(builder->data);
    size_t rows = (size_t)builder->data->rows + 1;
    size_t slots = 4;
    while (slots < rows + rows / 2 + 1) {
        slots *= 2;
    }
    RowSet set = {.builder = builder,
                  .slots = ARENA_ZEROS(&builder->arena, uint32_t, slots),
                  .mask = (uint32_t)(slots - 1),
                  .input_row = ARENA_ARRAY(&builder->arena, int32_t, rows),
                  .latest = ARENA_ARRAY(&builder->arena, int32_t, rows)};
    set.stored_sure_move = ARENA_ZEROS(&builder->arena, int32_t, model->states);
    if (builder->data->pair_row) {
        set.stored = ARENA_ZEROS(&builder->arena, int32_t, rows);
    }
    model->row =
        mdp_allocate(builder->context, (size_t)model->first_pair[model->size], sizeof(int32_t));
    if (builder->arena.failed || !model->row) {
        return MDP_OUT_OF_MEMORY;
    }
    RETURN_IF_ERROR(assign_row_indices(&set, model));
    return store_rows(&set, model);
}
