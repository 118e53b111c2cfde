#include "api/document/table.h"

const char *describe_column_type(Column column) {
    return column == COLUMN_OBSERVATIONS ? "a whole number of observations, 0 or more"
                                         : element_describe_type(COLUMN_TYPES[column]);
}

Table *table_create(const mdp_context *context, TableSource source, bool is_rewards) {
    Table *table = mdp_allocate(context, 1, sizeof *table);
    if (table) {
        *table = (Table){.context = context,
                         .source = source,
                         .is_rewards = is_rewards,
                         .is_untyped = source == TABLE_CSV};
    }
    return table;
}

void table_free(Table *table) {
    if (table) {
        names_free(&table->states);
        names_free(&table->actions);
        mdp_free(table->runs);
        mdp_free(table->next);
        mdp_free(table->probability);
        mdp_free(table->reward);
        mdp_free(table->done);
        mdp_free(table->state_indices);
        mdp_free(table->action_indices);
        names_free(&table->transition_keys);
        mdp_free(table);
    }
}

/* Extrapolates the final size, as each reallocation fragments memory. Grows at most 32-fold. */
static size_t estimate_capacity(const Table *table, size_t capacity) {
    double growth =
        table->fraction_read > 0 ? fmin(fmax(1.1 / table->fraction_read, 1.25), 32) : 1.5;
    return (size_t)(growth * (double)capacity) + 64;
}

void table_finish(Table *table) {
    names_free(&table->transition_keys);
    /* A failure to shrink is harmless. */
    const mdp_context *context = table->context;
    if (table->capacity > table->count + table->count / 8 + 64) {
        table->capacity = table->count;
        RESIZE(context, table->next, table->count);
        RESIZE(context, table->probability, table->count);
        if (table->reward) {
            RESIZE(context, table->reward, table->count);
        }
    }
    if (table->run_capacity > table->run_count + table->run_count / 8 + 64) {
        table->run_capacity = table->run_count;
        RESIZE(context, table->runs, table->run_count);
    }
}

bool table_start_run(Table *table, const TableRow *row) {
    if (table->run_count == table->run_capacity) {
        size_t capacity = estimate_capacity(table, table->run_capacity);
        if (capacity > INT32_MAX || !RESIZE(table->context, table->runs, capacity)) {
            return false;
        }
        table->run_capacity = capacity;
    }
    table->runs[table->run_count++] =
        (TableRun){row->state, row->action, (int32_t)table->count, row->line};
    return true;
}

static bool is_in_current_run(const Table *table, const TableRow *row) {
    const TableRun *run = table->run_count > 0 ? &table->runs[table->run_count - 1] : nullptr;
    return run && !table_is_log(table) && run->state == row->state && run->action == row->action &&
           (table->source == TABLE_GYMNASIUM ||
            row->line - run->line == (int32_t)table->count - run->start);
}

static bool grow_columns(Table *table, bool has_reward) {
    const mdp_context *context = table->context;
    size_t capacity = estimate_capacity(table, table->capacity);
    bool grown = capacity <= INT32_MAX && RESIZE(context, table->next, capacity) &&
                 RESIZE(context, table->probability, capacity) &&
                 (!has_reward || RESIZE(context, table->reward, capacity)) &&
                 (!table->done || RESIZE(context, table->done, capacity));
    table->capacity = grown ? capacity : table->capacity;
    return grown;
}

/* Numbers a row's new state before its new successor, whatever the column order. */
static void order_new_states(Table *table, TableRow *row) {
    if (row->next >= table->previous_state_count && row->state == row->next + 1) {
        names_swap_last(&table->states);
        row->state--;
        row->next++;
    }
    table->previous_state_count = table->states.count;
}

static bool append_row(Table *table, const TableRow *row) {
    if ((!is_in_current_run(table, row) && !table_start_run(table, row)) ||
        (table->count == table->capacity && !grow_columns(table, row->columns & REWARD_COLUMNS))) {
        return false;
    }
    if (row->done && !table->done) {
        table->done = allocate_zeroed(table->context, table->capacity, sizeof(bool));
        RETURN_UNLESS(table->done);
    }
    table->next[table->count] = row->next;
    table->probability[table->count] = row->probability;
    if (table->reward) {
        table->reward[table->count] = row->reward;
    }
    if (table->done) {
        table->done[table->count] = row->done;
    }
    table->count++;
    return true;
}

/* Returns the index of a transition's key, adding it if it is new, or MDP_NONE on allocation
 * failure. Small indices are packed into a number, which is faster to look up than bytes. */
static int32_t find_transition(Table *table, const TableRow *row, int32_t flags) {
    constexpr int STATE_BITS = 20;
    constexpr int ACTION_BITS = 10;
    int32_t parts[] = {row->state, row->action, row->next, flags};
    Name key = {(const char *)parts, sizeof parts, 0};
    if ((row->state | row->next) >> STATE_BITS == 0 && row->action >> ACTION_BITS == 0) {
        int64_t packed = ((int64_t)flags << STATE_BITS | row->state) << STATE_BITS | row->next;
        key = (Name){.number = (double)(packed << ACTION_BITS | row->action)};
    }
    return names_add_with_hint(table->context, &table->transition_keys, &key, MDP_NONE);
}

/* Merges an observation into the row of its transition. Non-finite rewards get a row of their own,
 * so that an error can name the first such line. */
static bool add_observation(Table *table, TableRow *row) {
    bool is_finite = isfinite(row->reward);
    int32_t index = find_transition(table, row, row->done + 2 * is_finite);
    row->probability = row->columns & COLUMN_BIT(COLUMN_OBSERVATIONS) ? row->probability : 1;
    if (index == MDP_NONE || (size_t)index == table->count) {
        table->fraction_read = 0; /* new transitions become rarer, so they cannot be extrapolated */
        return index != MDP_NONE && append_row(table, row);
    }
    double count = table->probability[index] += row->probability;
    if (table->reward && row->probability > 0) {
        double *mean = &table->reward[index];
        *mean += is_finite ? (row->reward - *mean) * (row->probability / count) : row->reward;
    }
    return true;
}

bool table_add_row(Table *table, TableRow *row) {
    table->columns = row->columns & ~COLUMN_BIT(COLUMN_DONE);
    if (table->source != TABLE_GYMNASIUM) {
        order_new_states(table, row);
    }
    return table_is_log(table) ? add_observation(table, row) : append_row(table, row);
}

ShortString table_format_row_pointer(const Table *table, ShortString pointer, int32_t state,
                                     int32_t action, size_t index) {
    if (table->source != TABLE_GYMNASIUM) {
        return pointer_append_indices(pointer, &index, 1);
    }
    pointer = pointer_append_name(pointer, names_get(&table->states, state));
    pointer = pointer_append_name(pointer, names_get(&table->actions, action));
    return pointer_append_indices(pointer, &index, index != SIZE_MAX);
}
