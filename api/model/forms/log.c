#include "api/model/forms/log.h"

#include "api/model/forms/table_locations.h"
#include "api/model/forms/table_names.h"
#include "core/base/arena.h"

#include <stdlib.h>

/* In a log each row is a run, and log->probability holds its count. A removed row has count 0. */
typedef struct {
    ModelReader *reader;
    Table *log;
    int32_t state_count;
    int64_t min_count;
    bool drops_censored;
    Arena *arena;
    double *pair_total;     /* [pairs] observations */
    int32_t *action_counts; /* [state_count] pairs with at least min_count observations */
} Estimator;

static int32_t get_state(const Table *log, size_t row) {
    return log->state_indices[log->runs[row].state];
}

static int32_t get_next(const Table *log, size_t row) {
    return log->state_indices[log->next[row]];
}

static bool is_done(const Table *log, size_t row) {
    return log->done && log->done[row];
}

static bool is_available(const Estimator *estimator, int32_t pair) {
    return estimator->pair_total[pair] >= (double)estimator->min_count;
}

static bool is_retained(const Estimator *estimator, size_t row) {
    return estimator->log->probability[row] > 0 &&
           is_available(estimator, estimator->reader->run_pair[row]);
}

/* Whether a state has no action, yet is not listed as terminal. */
static bool is_censored(const Estimator *estimator, int32_t state) {
    const bool *terminal = estimator->reader->data.terminal;
    return estimator->action_counts[state] == 0 && !(terminal && terminal[state]);
}

bool check_no_log_fields(const ModelReader *reader) {
    const char *name =
        document_find_field(reader->document, "min_count") ? "min_count" : "drop_censored";
    return !document_find_field(reader->document, name) ||
           STAGE_ERROR(reader, name, ERROR_INVALID_FIELD,
                       "%s is for a log, but the table has a probability column. If that column "
                       "holds counts, title it count; otherwise leave %s out.",
                       name, name);
}

static bool read_log_fields(Estimator *estimator) {
    const ModelReader *reader = estimator->reader;
    return document_get_integer(find_field_owner(reader, "min_count"), "min_count",
                                &estimator->min_count, reader->errors) &&
           document_get_boolean(find_field_owner(reader, "drop_censored"), "drop_censored",
                                &estimator->drops_censored, reader->errors) &&
           (estimator->min_count >= 1 || FIELD_ERROR(reader, "min_count", ERROR_INVALID_FIELD,
                                                     "min_count is %lld, but must be 1 or more.",
                                                     (long long)estimator->min_count));
}

static bool count_observations(Estimator *estimator) {
    const ModelReader *reader = estimator->reader;
    estimator->pair_total = ARENA_ZEROS(estimator->arena, double, (size_t)reader->data.pairs);
    estimator->action_counts =
        ARENA_ZEROS(estimator->arena, int32_t, (size_t)estimator->state_count);
    CHECK_ALLOCATION(reader->errors, !estimator->arena->failed);
    double total = 0;
    for (size_t row = 0; row < estimator->log->count; row++) {
        estimator->pair_total[reader->run_pair[row]] += estimator->log->probability[row];
        total += estimator->log->probability[row];
    }
    for (int32_t pair = 0; pair < reader->data.pairs; pair++) {
        estimator->action_counts[reader->data.pair_state[pair]] += is_available(estimator, pair);
    }
    return is_valid_count(total) ||
           STAGE_ERROR(reader, "transitions", ERROR_INVALID_FIELD,
                       "The counts sum to %g, but must sum to less than 2^53.", total);
}

/* Removes one row. Returns true if that leaves its state censored. */
static bool drop_row(Estimator *estimator, size_t row) {
    Table *log = estimator->log;
    int32_t pair = estimator->reader->run_pair[row];
    bool was_available = is_available(estimator, pair);
    estimator->reader->model->log.censored_rows += (int64_t)log->probability[row];
    estimator->pair_total[pair] -= log->probability[row];
    log->probability[row] = 0;
    if (!was_available || is_available(estimator, pair)) {
        return false;
    }
    estimator->action_counts[get_state(log, row)]--;
    return is_censored(estimator, get_state(log, row));
}

/* Drops the rows into censored states, and into the states that this leaves censored. */
static bool drop_censored_rows(Estimator *estimator) {
    const Table *log = estimator->log;
    size_t state_count = (size_t)estimator->state_count;
    /* Linked lists of the rows into each state, as 1 + the row's index. */
    int32_t *first_row = ARENA_ZEROS(estimator->arena, int32_t, state_count);
    int32_t *next_row = ARENA_ARRAY(estimator->arena, int32_t, log->count);
    int32_t *stack = ARENA_ARRAY(estimator->arena, int32_t, state_count);
    CHECK_ALLOCATION(estimator->reader->errors, !estimator->arena->failed);
    for (size_t row = 0; row < log->count; row++) {
        if (!is_done(log, row)) {
            next_row[row] = first_row[get_next(log, row)];
            first_row[get_next(log, row)] = (int32_t)row + 1;
        }
    }
    size_t depth = 0;
    for (int32_t state = 0; state < estimator->state_count; state++) {
        if (is_censored(estimator, state)) {
            stack[depth++] = state;
        }
    }
    for (size_t dropped_count = 0; depth > 0;) {
        for (int32_t link = first_row[stack[--depth]]; link > 0; link = next_row[link - 1]) {
            if (drop_row(estimator, (size_t)link - 1)) {
                stack[depth++] = get_state(log, (size_t)link - 1);
            }
            RETURN_UNLESS(poll_cancellation(estimator->reader, dropped_count++));
        }
    }
    return true;
}

static OwnedLocation locate_state(const Estimator *estimator, int32_t state) {
    int32_t name = 0;
    while (name < estimator->log->states.count && estimator->log->state_indices[name] != state) {
        name++;
    }
    return locate_table_name(estimator->reader, estimator->log, true, name);
}

static void report_censored_state(const Estimator *estimator, int32_t state) {
    const ModelReader *reader = estimator->reader;
    if (reader->errors->count >= MDP_MAX_FAULTS) {
        reader->errors->count++;
        return;
    }
    const Names *states = &reader->model->states;
    int32_t nearest = names_find_nearest(states, names_get(states, state));
    report_located_error(
        reader, ERROR_NO_ACTION, locate_state(estimator, state), state, MDP_NONE,
        "the log %s. %sIf the process ends there, list the state in terminal_states, which makes "
        "it worth 0 (or its terminal_value). If only the record ends there, %s.",
        estimator->min_count > 1 ? "shows no action in this state min_count times"
                                 : "never leaves this state",
        nearest == MDP_NONE
            ? ""
            : short_string_format("It resembles %.80s. ", names_format(states, nearest).text).text,
        estimator->drops_censored
            ? "drop_censored can remove the state only from a model without `states` and `stages`"
            : "add \"drop_censored\": true, which drops the rows into such states");
}

/* Sets is_used[state_count]. A censored state is used if only done rows enter it, which makes it
 * terminal. */
static void mark_used_states(const Estimator *estimator, bool *is_used) {
    const Table *log = estimator->log;
    for (int32_t state = 0; state < estimator->state_count; state++) {
        is_used[state] = !is_censored(estimator, state);
    }
    for (size_t row = 0; log->done && row < log->count; row++) {
        is_used[get_next(log, row)] |= log->done[row] && is_retained(estimator, row);
    }
    for (size_t row = 0; log->done && row < log->count; row++) {
        if (!log->done[row] && is_retained(estimator, row) &&
            is_censored(estimator, get_next(log, row))) {
            is_used[get_next(log, row)] = false;
        }
    }
}

/* Renumbers everything that is indexed by state. new_index[state] is MDP_NONE if it is removed. */
static bool renumber_states(const Estimator *estimator, const int32_t *new_index) {
    ModelReader *reader = estimator->reader;
    size_t count = (size_t)reader->model->states.count;
    bool *terminal = allocate_zeroed(reader->context, count, sizeof *terminal);
    double *unpaid = allocate_zeroed(reader->context, count, sizeof *unpaid);
    for (int32_t state = 0; terminal && unpaid && state < estimator->state_count; state++) {
        if (new_index[state] != MDP_NONE) {
            terminal[new_index[state]] = reader->data.terminal && reader->data.terminal[state];
            unpaid[new_index[state]] = reader->unpaid_rewards ? reader->unpaid_rewards[state] : 0;
        }
    }
    mdp_free(reader->data.terminal);
    mdp_free(reader->unpaid_rewards);
    reader->data.terminal = terminal;
    reader->unpaid_rewards = unpaid;
    for (int32_t name = 0; name < estimator->log->states.count; name++) {
        estimator->log->state_indices[name] = new_index[estimator->log->state_indices[name]];
    }
    return (terminal && unpaid) || errors_set_out_of_memory(reader->errors);
}

static bool remove_unused_states(const Estimator *estimator, const bool *is_used) {
    ModelReader *reader = estimator->reader;
    [[gnu::cleanup(names_free)]] Names previous = reader->model->states;
    Names *states = &reader->model->states;
    *states = (Names){};
    for (int32_t state = 0; state < previous.count; state++) {
        CHECK_ALLOCATION(reader->errors,
                         !is_used[state] || names_add(reader->context, states,
                                                      names_get(&previous, state)) != MDP_NONE);
        RETURN_UNLESS(poll_cancellation(reader, (size_t)state));
    }
    int32_t *new_index = ARENA_ARRAY(estimator->arena, int32_t, (size_t)previous.count);
    CHECK_ALLOCATION(reader->errors, new_index);
    RETURN_UNLESS(sort_numeric_names(reader, states));
    for (int32_t state = 0; state < previous.count; state++) {
        new_index[state] = names_find_exact(states, names_get(&previous, state));
    }
    return renumber_states(estimator, new_index);
}

/* Compacts the table to its retained rows, with their frequencies. */
static void convert_counts(const Estimator *estimator) {
    Table *log = estimator->log;
    int32_t *pairs = estimator->reader->run_pair;
    size_t count = 0;
    for (size_t row = 0; row < log->count; row++) {
        if (!is_retained(estimator, row)) {
            continue;
        }
        log->runs[count] = log->runs[row];
        log->runs[count].start = (int32_t)count;
        log->next[count] = log->next[row];
        log->probability[count] = log->probability[row] / estimator->pair_total[pairs[row]];
        if (log->reward) {
            log->reward[count] = log->reward[row];
        }
        if (log->done) {
            log->done[count] = log->done[row];
        }
        pairs[count++] = pairs[row];
    }
    log->count = log->run_count = count;
}

static bool store_pair_counts(const Estimator *estimator) {
    const ModelReader *reader = estimator->reader;
    const Table *log = estimator->log;
    LogStatistics *statistics = &reader->model->log;
    CHECK_ALLOCATION(reader->errors,
                     RESIZE(reader->context, statistics->pairs, (size_t)reader->data.pairs));
    for (size_t row = 0; row < log->count; row++) {
        double *total = &estimator->pair_total[reader->run_pair[row]];
        if (*total > 0) {
            statistics->pairs[statistics->pair_count++] = (PairCount){
                get_state(log, row), log->action_indices[log->runs[row].action], (int64_t)*total};
            *total = 0; /* so that each pair is stored once */
        }
    }
    qsort(statistics->pairs, statistics->pair_count, sizeof(PairCount), compare_pair_counts);
    return true;
}

bool estimate_from_log(ModelReader *reader, Table *log) {
    SCOPED_ARENA arena = {.context = reader->context};
    Estimator estimator = {reader, log, reader->model->states.count, .min_count = 1,
                           .arena = &arena};
    RETURN_UNLESS(read_log_fields(&estimator) && count_observations(&estimator) &&
                  (!estimator.drops_censored || drop_censored_rows(&estimator)));
    bool *is_used = ARENA_ARRAY(&arena, bool, (size_t)estimator.state_count);
    CHECK_ALLOCATION(reader->errors, is_used);
    mark_used_states(&estimator, is_used);
    bool may_remove_states = estimator.drops_censored && !reader->model->has_periods &&
                             !find_stage_field(reader, "states");
    for (int32_t state = 0; !may_remove_states && state < estimator.state_count; state++) {
        if (!is_used[state]) {
            report_censored_state(&estimator, state);
        }
    }
    RETURN_UNLESS(!errors_has_any(reader->errors));
    convert_counts(&estimator);
    if (log->count == 0) {
        return STAGE_ERROR(reader, "transitions", ERROR_NO_ACTION,
                           "No row of the log is left: each has too few observations, or leads "
                           "only to states that are never left. If the process ends in some of "
                           "those, list them in terminal_states.");
    }
    RETURN_UNLESS(!memchr(is_used, false, (size_t)estimator.state_count) ||
                  remove_unused_states(&estimator, is_used));
    return reader->document != reader->stages || store_pair_counts(&estimator);
}
