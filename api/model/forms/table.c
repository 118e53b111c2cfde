/* The table forms: groups transitions into one CSR row per pair. */
#include "api/model/forms/log.h"
#include "api/model/forms/reward_table.h"
#include "api/model/forms/table_locations.h"
#include "api/model/forms/table_names.h"

/* Whether rows are grouped by state and then by action, the common case. Each run is then a
 * distinct pair and needs no hash lookup. */
static bool has_distinct_runs(const ModelReader *reader, const Table *table) {
    const int32_t *actions = table->action_indices;
    const int32_t *states = table->state_indices;
    size_t state_count = (size_t)reader->model->states.count;
    size_t count = state_count + (size_t)reader->model->actions.count;
    /* For each state and then each action, 1 + the index of the last run that had it. */
    size_t *seen = mdp_allocate(reader->context, count, sizeof *seen);
    bool distinct = seen && memset(seen, 0, count * sizeof *seen);
    for (size_t run = 0; distinct && run < table->run_count; run++) {
        int32_t state = states[table->runs[run].state];
        if (run == 0 || state != states[table->runs[run - 1].state]) {
            distinct = seen[state] == 0;
            seen[state] = run + 1;
        }
        size_t *action = &seen[state_count + (size_t)actions[table->runs[run].action]];
        distinct &= *action < seen[state];
        *action = run + 1;
    }
    mdp_free(seen);
    return distinct;
}

static bool assign_pair_indices(ModelReader *reader, const Table *table) {
    mdp_model_data *data = &reader->data;
    bool distinct = has_distinct_runs(reader, table);
    bool stored = RESIZE(reader->context, reader->run_pair, table->run_count) &&
                  RESIZE(reader->context, data->pair_state, table->run_count) &&
                  RESIZE(reader->context, data->pair_action, table->run_count);
    bool stopped = false;
    Names pairs = {};
    for (size_t i = 0; stored && !stopped && i < table->run_count; i++) {
        int32_t state = table->state_indices[table->runs[i].state];
        int32_t action = table->action_indices[table->runs[i].action];
        Name key = {.number = (double)state * reader->model->actions.count + action};
        int32_t pair = distinct ? (int32_t)i : names_add(reader->context, &pairs, key);
        stored = pair != MDP_NONE;
        if (stored) {
            reader->run_pair[i] = pair;
            data->pair_state[pair] = state;
            data->pair_action[pair] = action;
        }
        stopped = !poll_cancellation(reader, i);
    }
    data->pairs = data->rows = distinct ? (int32_t)table->run_count : pairs.count;
    names_free(&pairs);
    return !stopped && (stored || errors_set_out_of_memory(reader->errors));
}

static size_t get_run_length(const Table *table, size_t run) {
    return table_get_run_end(table, run) - (size_t)table->runs[run].start;
}

/* Sets row_start and each run's offset in target[]. Returns true if no run has to move. */
static bool compute_run_offsets(const ModelReader *reader, const Table *table, int32_t *target) {
    int32_t *start = reader->data.row_start;
    memset(start, 0, ((size_t)reader->data.pairs + 2) * sizeof *start);
    for (size_t run = 0; run < table->run_count; run++) {
        start[reader->run_pair[run] + 2] += (int32_t)get_run_length(table, run);
    }
    for (int32_t pair = 0; pair < reader->data.pairs; pair++) {
        start[pair + 2] += start[pair + 1];
    }
    bool in_place = true;
    for (size_t run = 0; run < table->run_count; run++) {
        target[run] = start[reader->run_pair[run] + 1];
        start[reader->run_pair[run] + 1] += (int32_t)get_run_length(table, run);
        in_place &= target[run] == table->runs[run].start;
    }
    return in_place;
}

/* Copies a column with each run at its target offset. Returns nullptr if `column` is nullptr. */
static void *copy_column(const Table *table, const int32_t *target, const void *column,
                         size_t size) {
    char *copy = column ? mdp_allocate(table->context, table->count, size) : nullptr;
    for (size_t run = 0; copy && run < table->run_count; run++) {
        memcpy(copy + (size_t)target[run] * size,
               (const char *)column + (size_t)table->runs[run].start * size,
               get_run_length(table, run) * size);
    }
    return copy;
}

/* The table keeps its `next` column, to locate a state that has no actions. */
static bool take_columns(ModelReader *reader, Table *table, const int32_t *target, bool in_place) {
    mdp_model_data *data = &reader->data;
    bool has_rewards = table->reward != nullptr;
    bool has_done = table->done != nullptr;
    data->next = copy_column(table, target, table->next, sizeof *table->next);
    if (in_place) {
        data->probability = table->probability;
        data->outcome_reward = table->reward;
        data->outcome_done = table->done;
    } else {
        data->probability = copy_column(table, target, table->probability, sizeof(double));
        mdp_free(table->probability);
        data->outcome_reward = copy_column(table, target, table->reward, sizeof(double));
        mdp_free(table->reward);
        data->outcome_done = copy_column(table, target, table->done, sizeof(bool));
        mdp_free(table->done);
    }
    table->probability = table->reward = nullptr;
    table->done = nullptr;
    return data->next && data->probability && (data->outcome_reward || !has_rewards) &&
           (data->outcome_done || !has_done);
}

static bool gather_rows(ModelReader *reader, Table *table) {
    mdp_model_data *data = &reader->data;
    int32_t *target = mdp_allocate(reader->context, table->run_count, sizeof *target);
    bool stored = target && RESIZE(reader->context, data->row_start, (size_t)data->pairs + 2) &&
                  take_columns(reader, table, target, compute_run_offsets(reader, table, target));
    mdp_free(target);
    for (size_t entry = 0; stored && entry < table->count; entry++) {
        data->next[entry] = table->state_indices[data->next[entry]];
    }
    return stored || errors_set_out_of_memory(reader->errors);
}

/* A title that `columns` gives for rewards may be in either table, so the parsers do not require
 * it. */
static bool check_has_rewards(ModelReader *reader, const Table *table) {
    const Field *columns = find_stage_field(reader, "columns");
    for (Column role = 0; columns && !table->reward && role < ROLE_COUNT; role++) {
        const json_t *title =
            unwrap_singleton(json_object_get(unwrap_singleton(columns->json), COLUMN_TITLES[role]));
        if (COLUMN_BIT(role) & REWARD_COLUMNS && json_is_string(title)) {
            return FIELD_ERROR(reader, "columns", ERROR_MISSING_FIELD,
                               "No column is titled \"%.80s\", which `columns` gives as the %s.",
                               json_string_value(title), COLUMN_TITLES[role]);
        }
    }
    return table->reward || allow_missing_rewards(reader) ||
           report_located_error(
               reader, ERROR_MISSING_FIELD, locate_table_row(reader, table, 0, SIZE_MAX), MDP_NONE,
               MDP_NONE,
               "the transitions have no reward. Give a column of rewards (maximized) or costs "
               "(minimized), a second table `rewards`, or terminal_value if only the state in "
               "which the process stops counts.");
}

static bool fill_model_data(ModelReader *reader) {
    Table *table = find_table(reader->document);
    const Field *rewards = document_find_field(reader->document, "rewards");
    if (table->count == 0) {
        return REPORT_AT(reader->errors, ERROR_SHAPE_MISMATCH,
                         locate_table(reader, table).pointer.text,
                         "The table has no transitions. Give at least one row.");
    }
    RETURN_UNLESS((table_is_log(table) || check_no_log_fields(reader)) &&
                  (rewards || check_has_rewards(reader, table)));
    RETURN_UNLESS(map_table_names(reader, table) && read_terminal_states(reader));
    RETURN_UNLESS(!rewards || join_reward_table(reader, table, rewards->table));
    RETURN_UNLESS(!table_is_log(table) ||
                  (assign_pair_indices(reader, table) && estimate_from_log(reader, table)));
    reader->data.minimize = table->columns & COLUMN_BIT(COLUMN_COST);
    bool valid = assign_pair_indices(reader, table) && gather_rows(reader, table);
    /* Only Gymnasium pointers contain names. The count remains as the length of state_indices. */
    if (table->source != TABLE_GYMNASIUM) {
        int32_t count = table->states.count;
        names_free(&table->states);
        table->states.count = count;
    }
    return valid;
}

static OwnedLocation locate_error(const ModelReader *reader, const mdp_fault *fault) {
    const Table *table = find_table(reader->document);
    if (fault->pair == MDP_NONE) {
        int32_t name = 0;
        while (name < table->states.count && table->state_indices[name] != fault->state) {
            name++;
        }
        return locate_table_name(reader, table, true, name);
    }
    size_t entry = 0; /* CSR offset of the pair's next run */
    for (size_t run = 0; run < table->run_count; run++) {
        entry += reader->run_pair[run] < fault->pair ? get_run_length(table, run) : 0;
    }
    for (size_t run = 0;; run++) {
        if (reader->run_pair[run] != fault->pair) {
            continue;
        }
        if (fault->entry == MDP_NONE) {
            return locate_table_row(reader, table, run, SIZE_MAX);
        }
        if ((size_t)fault->entry < entry + get_run_length(table, run)) {
            return locate_table_row(reader, table, run,
                                    (size_t)table->runs[run].start + (size_t)fault->entry - entry);
        }
        entry += get_run_length(table, run);
    }
}

const ExplicitForm TABLE_FORM = {FORM_TABLE, fill_model_data, locate_error};
