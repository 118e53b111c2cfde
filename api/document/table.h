/* A table of transitions or rewards, parsed from JSON, CSV or npz. */
#pragma once

#include "api/document/columns.h"

typedef struct {
    int32_t state, action, next; /* indices into the table's names */
    double probability;          /* or the count, in a log */
    double reward;               /* or the cost */
    bool done;
    unsigned columns; /* bit mask of the roles present */
    int32_t line;     /* in CSV; otherwise the row's index */
} TableRow;

/* Rows with the same state and action, on consecutive lines. In a log, a single row. */
typedef struct {
    int32_t state, action;
    int32_t start; /* index of its first row */
    int32_t line;
} TableRun;

typedef enum { TABLE_JSON, TABLE_CSV, TABLE_NPZ, TABLE_GYMNASIUM } TableSource;

typedef struct {
    const mdp_context *context;
    TableSource source;
    bool is_rewards;
    bool is_body;    /* it is the whole request body, so it has no JSON pointer */
    bool is_matrix;  /* it had a column for each next state */
    bool is_untyped; /* its cells are text, so a name that spells a number is that number */
    /* CSV only: which characters may be decimal separators in names. Any other groups thousands. */
    bool decimal_points, decimal_commas;
    unsigned columns; /* bit mask of the roles of the first row, without COLUMN_DONE */
    Names states, actions;
    int32_t previous_state_count; /* states.count before the current row */
    double fraction_read;         /* of the input, if known; used to estimate the final size */
    Names transition_keys;        /* while parsing a log: the key of each row */
    TableRun *runs;               /* [run_count] */
    size_t run_count, run_capacity;
    size_t count, capacity;
    int32_t *next;       /* [count] */
    double *probability; /* [count] in a log, the number of observations */
    double *reward;      /* [count] or nullptr; in a log, their mean */
    bool *done;          /* [count] or nullptr if all are false */
    /* Set by the model's reader: the model's index of each name. */
    int32_t *state_indices, *action_indices;
} Table;

static inline size_t table_get_run_end(const Table *table, size_t run) {
    return run + 1 < table->run_count ? (size_t)table->runs[run + 1].start : table->count;
}

/* A log has no probability column. Its equal transitions are merged into one row as they arrive. */
static inline bool table_is_log(const Table *table) {
    return !table->is_rewards && table->source != TABLE_GYMNASIUM &&
           !(table->columns & COLUMN_BIT(COLUMN_PROBABILITY));
}

/* Returns the member of `row` that holds a numeric column. */
static inline double *table_row_get_number(TableRow *row, Column column) {
    return COLUMN_BIT(column) & REWARD_COLUMNS ? &row->reward : &row->probability;
}

static inline bool is_valid_count(double count) {
    return count >= 0 && is_valid_numeric_name(count) && count == (double)(int64_t)count;
}

/* Describes the valid cells of a column for an error message. */
const char *describe_column_type(Column column);

/* These return nullptr or false on allocation failure. */
Table *table_create(const mdp_context *context, TableSource source, bool is_rewards);
/* Every row must have the same columns, apart from COLUMN_DONE. */
bool table_add_row(Table *table, TableRow *row);
/* Called by table_add_row as needed. Call it directly for a pair that may have no rows. */
bool table_start_run(Table *table, const TableRow *row);
void table_free(Table *table);
/* Releases excess capacity after the last row. */
void table_finish(Table *table);

/* Uses the previous row's index, still in `row`, as the lookup hint. False on allocation failure.
 */
static inline bool table_set_name(Table *table, TableRow *row, Column column, const Name *name) {
    int32_t *index = column == COLUMN_STATE ? &row->state : &row->next;
    index = column == COLUMN_ACTION ? &row->action : index;
    *index = names_add_with_hint(table->context,
                                 column == COLUMN_ACTION ? &table->actions : &table->states, name,
                                 column == COLUMN_NEXT ? MDP_NONE : *index);
    return *index != MDP_NONE;
}

/* Extends the table's `pointer` to a row. In the Gymnasium form, `index` is relative to the pair,
 * or SIZE_MAX for the pair itself. */
ShortString table_format_row_pointer(const Table *table, ShortString pointer, int32_t state,
                                     int32_t action, size_t index);
