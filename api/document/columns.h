/* Assigns roles to the columns of a table by their titles, for CSV and JSON records alike. */
#pragma once

#include "api/document/array.h"

typedef enum {
    COLUMN_STATE,
    COLUMN_ACTION,
    COLUMN_NEXT,
    COLUMN_PROBABILITY,
    COLUMN_REWARD,
    COLUMN_DONE,
    COLUMN_COST,
    COLUMN_OBSERVATIONS, /* `count`, in a log */
    /* Columns without a role. */
    COLUMN_IGNORED,
    COLUMN_UNTITLED,
    COLUMN_SUCCESSOR, /* in a matrix: the title is a next state, and the cells are probabilities */
} Column;

constexpr int ROLE_COUNT = COLUMN_IGNORED;

#define COLUMN_BIT(column) (1U << (column))

constexpr unsigned PAIR_COLUMNS = COLUMN_BIT(COLUMN_STATE) | COLUMN_BIT(COLUMN_ACTION);
constexpr unsigned REWARD_COLUMNS = COLUMN_BIT(COLUMN_REWARD) | COLUMN_BIT(COLUMN_COST);

extern const char *const COLUMN_TITLES[ROLE_COUNT];
extern const ElementType COLUMN_TYPES[ROLE_COUNT];

typedef struct {
    const json_t *mapping; /* the request's `columns`, after check_column_mapping; or nullptr */
    bool is_rewards;       /* the table is `rewards`, not `transitions` */
    bool is_ordered;       /* the titles are a CSV header, so the table may be a matrix */
    bool is_legacy;        /* only the canonical titles are known */
} ColumnOptions;

typedef struct {
    ErrorCode code;
    size_t index;     /* of the title, or SIZE_MAX if the error concerns none */
    char detail[640]; /* starts in lower case, to follow a location */
} ColumnError;

/* Checks that `mapping`, which may be nullptr, is an object from roles to titles. */
bool check_column_mapping(const json_t *mapping, ErrorList *errors);
/* Returns the role that a title matches, or COLUMN_IGNORED. */
Column match_column_title(const ColumnOptions *options, Name title);
/* Sets roles[count] to the Column of each title. A role may be missing, unless it is mapped. */
bool assign_column_roles(const ColumnOptions *options, const Name *titles, size_t count,
                         uint8_t *roles, ColumnError *error);
/* Describes a title that has no role. `taken` is the bit mask of the roles that others have. */
void describe_unknown_column(Name title, unsigned taken, ColumnError *error);
/* Returns a required role that is not in the bit mask `columns`, or COLUMN_IGNORED. */
Column find_missing_column(bool is_rewards, unsigned columns);
/* Returns the role of cell `index` in a row of `length` cells without titles, or COLUMN_IGNORED. */
static inline Column get_positional_column(bool is_rewards, size_t index, size_t length) {
    if (is_rewards && index > 0 && index + 1 == length) {
        return COLUMN_REWARD;
    }
    return index <= (is_rewards ? COLUMN_NEXT : COLUMN_DONE) ? (Column)index : COLUMN_IGNORED;
}
