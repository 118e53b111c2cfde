#include "api/model/forms/name_ambiguity.h"

#include "api/model/forms/table_locations.h"
#include "core/base/arena.h"

#include <stdlib.h>

constexpr size_t MAX_NUMBER_LENGTH = 32;

typedef struct {
    const ModelReader *reader;
    const NameColumn *column;
    const Names *listed;
    uint8_t *usage;  /* [names->count] bit mask of the columns in which each occurs */
    int32_t *owners; /* [names->count] by key, the first name that has it */
    Buffer key;
} AmbiguityCheck;

/* Maps a name to the value by which it is compared. */
typedef Name KeyFunction(AmbiguityCheck *check, int32_t index);

static const char *get_noun(const AmbiguityCheck *check) {
    return check->column->is_state ? "state" : "action";
}

static int32_t find_listed(const AmbiguityCheck *check, int32_t index) {
    return check->listed ? name_column_find(check->column, index, check->listed) : MDP_NONE;
}

static OwnedLocation locate_name(const AmbiguityCheck *check, int32_t index) {
    return locate_table_name(check->reader, check->column->table, check->column->is_state, index);
}

static Name compute_folded_key(AmbiguityCheck *check, int32_t index) {
    Name name = names_get(check->column->names, index);
    if (!name.text || name_is_composite(name)) {
        return name;
    }
    check->key.length = 0;
    utf8_fold(&check->key, name.text, name.length);
    if (check->key.failed) {
        return name;
    }
    size_t length = check->key.length;
    bool ends_sentence = length > 2 &&
                         strchr(check->key.data, '.') == check->key.data + length - 1 &&
                         !is_digit(check->key.data[length - 2]);
    return (Name){check->key.data, length - ends_sentence, 0};
}

/* Also takes 007, +7 and 7. as numbers, since spreadsheets rewrite them. */
static Name compute_numeric_key(AmbiguityCheck *check, int32_t index) {
    Name name = name_column_interpret(check->column, index);
    if (!name.text || name.length == 0 || name.length > MAX_NUMBER_LENGTH ||
        strspn(name.text, "0123456789+-.eE") != name.length) {
        return name;
    }
    char *end = nullptr;
    double number = strtod(name.text, &end);
    return *end == '\0' && is_valid_numeric_name(number) ? (Name){.number = number} : name;
}

static bool check_collision(const AmbiguityCheck *check, int32_t left, int32_t right,
                            const char *relation) {
    int32_t first = left < right ? left : right;
    int32_t second = left < right ? right : left;
    int32_t first_listed = find_listed(check, first);
    int32_t second_listed = find_listed(check, second);
    if (first_listed != MDP_NONE && second_listed != MDP_NONE && first_listed != second_listed) {
        return true;
    }
    const Names *names = check->column->names;
    const char *noun = get_noun(check);
    return report_located_error(
        check->reader, ERROR_AMBIGUOUS_INPUT, locate_name(check, second), MDP_NONE, MDP_NONE,
        "%.80s and %.80s %s. If they are one %s, spell them alike. If they are two, list every %s "
        "in `%ss`, as JSON, with these two as they are shown here.",
        names_format(names, first).text, names_format(names, second).text, relation, noun, noun,
        noun);
}

/* Compares the names that occur in any of `columns`. A name that is its own key, as most are, needs
 * no storage. */
static bool check_keys(AmbiguityCheck *check, unsigned columns, KeyFunction *compute_key,
                       const char *relation) {
    const ModelReader *reader = check->reader;
    const Names *names = check->column->names;
    [[gnu::cleanup(names_free)]] Names keys = {};
    for (int32_t i = 0; i < names->count; i++) {
        RETURN_UNLESS(poll_cancellation(reader, (size_t)i));
        Name name = names_get(names, i);
        Name key = name.text && check->usage[i] & columns ? compute_key(check, i) : name;
        if (name_equals(key, name)) {
            continue;
        }
        int32_t other = names_find_exact(names, key);
        RETURN_UNLESS(other == MDP_NONE || !(check->usage[other] & columns) ||
                      check_collision(check, other, i, relation));
        int32_t key_count = keys.count;
        int32_t index = names_add(reader->context, &keys, key);
        CHECK_ALLOCATION(reader->errors, index != MDP_NONE);
        if (index == key_count) {
            check->owners[index] = i;
        } else {
            RETURN_UNLESS(check_collision(check, check->owners[index], i, relation));
        }
    }
    return !check->key.failed || errors_set_out_of_memory(reader->errors);
}

static bool check_wildcard(const AmbiguityCheck *check) {
    int32_t index = names_find_exact(check->column->names, (Name){"*", 1, 0});
    const char *noun = get_noun(check);
    return index == MDP_NONE || find_listed(check, index) != MDP_NONE ||
           report_located_error(
               check->reader, ERROR_AMBIGUOUS_INPUT, locate_name(check, index), MDP_NONE, MDP_NONE,
               "* is not a wildcard. If it stands for every %s, write a row for each. If it is the "
               "name of one, list every %s in `%ss`, * included.",
               noun, noun, noun);
}

/* A CSV cell of only Unicode whitespace looks empty, so it is as missing as an empty one. */
static bool check_blank_names(AmbiguityCheck *check) {
    const Names *names = check->column->names;
    for (int32_t i = 0; check->column->table->source == TABLE_CSV && i < names->count; i++) {
        Name name = names_get(names, i);
        if (!name.text || (*name.text > ' ' && *name.text <= '~') ||
            find_listed(check, i) != MDP_NONE) {
            continue;
        }
        check->key.length = 0;
        utf8_normalize(&check->key, name.text, name.length);
        CHECK_ALLOCATION(check->reader->errors, !check->key.failed);
        RETURN_UNLESS(check->key.length > 0 ||
                      report_located_error(check->reader, ERROR_MISSING_FIELD,
                                           locate_name(check, i), MDP_NONE, MDP_NONE,
                                           "the name of a %s is only whitespace. Fill it in.",
                                           get_noun(check)));
    }
    return true;
}

static void mark_usage(const NameColumn *column, uint8_t *usage) {
    const Table *table = column->table;
    for (size_t run = 0; run < table->run_count; run++) {
        usage[column->is_state ? table->runs[run].state : table->runs[run].action] |=
            COLUMN_BIT(COLUMN_STATE);
    }
    for (size_t row = 0;
         column->is_state && table->columns & COLUMN_BIT(COLUMN_NEXT) && row < table->count;
         row++) {
        usage[table->next[row]] |= COLUMN_BIT(COLUMN_NEXT);
    }
}

static bool has_string_names(const Names *names) {
    for (int32_t i = 0; i < names->count; i++) {
        if (names_get(names, i).text) {
            return true;
        }
    }
    return false;
}

bool check_name_ambiguity(const ModelReader *reader, const NameColumn *column,
                          const Names *listed) {
    static const char SAME_NUMBER[] = "are two spellings of one number";
    constexpr unsigned STATE = COLUMN_BIT(COLUMN_STATE);
    constexpr unsigned NEXT = COLUMN_BIT(COLUMN_NEXT);
    if (!has_string_names(column->names)) {
        return true;
    }
    SCOPED_ARENA arena = {.context = reader->context};
    size_t count = (size_t)column->names->count;
    AmbiguityCheck check = {reader, column, listed, .key = {.context = reader->context}};
    check.usage = ARENA_ZEROS(&arena, uint8_t, count);
    check.owners = ARENA_ARRAY(&arena, int32_t, count);
    CHECK_ALLOCATION(reader->errors, check.usage && check.owners);
    mark_usage(column, check.usage);
    /* If every state must have rows, one that only occurs as a next state is reported as having
     * none, with the similar name as a suggestion. */
    const Table *table = column->table;
    bool may_lack_rows = table->done || table->is_matrix || table_is_log(table) ||
                         table->is_rewards || find_stage_field(reader, "terminal_states");
    /* Columns may format numbers differently, as when pandas makes one of them floating-point. */
    bool valid = check_wildcard(&check) && check_blank_names(&check) &&
                 check_keys(&check, STATE, compute_numeric_key, SAME_NUMBER) &&
                 check_keys(&check, NEXT, compute_numeric_key, SAME_NUMBER) &&
                 check_keys(&check, may_lack_rows ? STATE | NEXT : STATE, compute_folded_key,
                            "differ only in letter case, width, spacing or a final period");
    buffer_free(&check.key);
    return valid;
}
