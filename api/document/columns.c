#include "api/document/columns.h"

#include "api/document/fields.h"
#include "core/base/spelling.h"

#include <stdio.h>

const char *const COLUMN_TITLES[] = {"state",  "action", "next", "probability",
                                     "reward", "done",   "cost", "count"};
const ElementType COLUMN_TYPES[] = {ELEMENT_NAME,   ELEMENT_NAME,   ELEMENT_NAME,
                                    ELEMENT_NUMBER, ELEMENT_NUMBER, ELEMENT_BOOLEAN,
                                    ELEMENT_NUMBER, ELEMENT_NUMBER};

/* As utf8_fold_title gives them, each between spaces. */
static const char *const ALIASES[ROLE_COUNT] = {
    [COLUMN_STATE] = " s states from fromstate statefrom idstatefrom currentstate startstate "
                     "source sourcestate src origin stateid obs observation ",
    [COLUMN_ACTION] = " a actions act idaction actionid decision choice control ",
    [COLUMN_NEXT] = " nextstate statenext nexts snext sp sprime stateprime to tostate stateto "
                    "idstateto endstate newstate successor successorstate target targetstate "
                    "destination dest dst nextstateid nextobs nextobservation ",
    [COLUMN_PROBABILITY] = " p pr prob probs proba probabilities chance transitionprobability "
                           "transitionprob transprob ",
    [COLUMN_REWARD] = " r rew rewards immediatereward expectedreward payoff profit ",
    [COLUMN_DONE] = " isdone terminated ",
    [COLUMN_COST] = " costs immediatecost expectedcost ",
    [COLUMN_OBSERVATIONS] = " counts freq frequency ",
};

/* A title with a higher rank takes the role. */
typedef enum { RANK_NONE, RANK_ALIAS, RANK_CANONICAL, RANK_MAPPED, RANK_MAPPED_EXACTLY } Rank;

typedef struct {
    Column role;
    Rank rank;
} Match;

typedef struct {
    Rank ranks[ROLE_COUNT];
    size_t owners[ROLE_COUNT]; /* title indices */
    unsigned taken;            /* bit mask of roles */
} Assignment;

[[gnu::format(printf, 4, 5)]]
static bool set_error(ColumnError *error, ErrorCode code, size_t index, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->code = code;
    error->index = index;
    (void)vsnprintf(error->detail, sizeof error->detail, format, arguments);
    va_end(arguments);
    return false;
}

static bool contains_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; length > 0 && (at = strstr(at, word)); at++) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

static Column find_role(const char *name) {
    Column role = 0;
    while (role < ROLE_COUNT && strcmp(COLUMN_TITLES[role], name) != 0) {
        role++;
    }
    return role;
}

/* Returns the mapping's value for a role: a string, null for "no such column", or nullptr. */
static const json_t *get_mapped_title(const json_t *mapping, Column role) {
    const json_t *title = json_object_get(mapping, COLUMN_TITLES[role]);
    return json_array_size(title) == 1 ? json_array_get(title, 0) : title; /* as R writes it */
}

bool check_column_mapping(const json_t *mapping, ErrorList *errors) {
    if (mapping && !json_is_object(mapping)) {
        return errors_add_at_field(errors, ERROR_INVALID_FIELD, "columns",
                                   "columns must be an object from roles to titles, such as "
                                   "{\"state\": \"grade\", \"next\": \"grade_after\"}.");
    }
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach((json_t *)mapping, key, value) {
        ShortString pointer = pointer_append_member((ShortString){"/columns"}, key);
        Column role = find_role(key);
        if (role == ROLE_COUNT) {
            return REPORT_AT(
                errors, ERROR_UNKNOWN_FIELD, pointer.text,
                "columns has no role \"%.80s\". Its keys are state, action, next, probability, "
                "count, reward, cost and done, and its values are your titles.",
                key);
        }
        const json_t *title = get_mapped_title(mapping, role);
        if (!json_is_string(title) && !json_is_null(title)) {
            return REPORT_AT(errors, ERROR_INVALID_FIELD, pointer.text,
                             "%s must be a column's title, or null if no column has that role.",
                             pointer.text);
        }
        for (Column other = 0; json_is_string(title) && other < role; other++) {
            if (json_equal(title, get_mapped_title(mapping, other))) {
                return REPORT_AT(errors, ERROR_INVALID_FIELD, pointer.text,
                                 "columns gives one title the roles %s and %s. Keep one.",
                                 COLUMN_TITLES[other], key);
            }
        }
    }
    return true;
}

static Match match_mapping(const json_t *mapping, Name title, const char *folded) {
    Match match = {COLUMN_IGNORED, RANK_NONE};
    for (Column role = 0; mapping && role < ROLE_COUNT; role++) {
        const json_t *json = get_mapped_title(mapping, role);
        Name mapped = {json_string_value(json), json_string_length(json), 0};
        if (mapped.text && name_equals(mapped, title)) {
            return (Match){role, RANK_MAPPED_EXACTLY};
        }
        if (mapped.text && *folded &&
            strcmp(utf8_fold_title(mapped.text, mapped.length).text, folded) == 0) {
            match = (Match){role, RANK_MAPPED};
        }
    }
    return match;
}

static Match match_title(const ColumnOptions *options, Name title) {
    ShortString folded = utf8_fold_title(title.text, title.length);
    Match match = match_mapping(options->mapping, title, folded.text);
    if (match.rank == RANK_NONE && find_role(folded.text) < ROLE_COUNT) {
        match = (Match){find_role(folded.text), RANK_CANONICAL};
    }
    for (Column role = 0; match.rank == RANK_NONE && role < ROLE_COUNT; role++) {
        match = contains_word(ALIASES[role], folded.text) ? (Match){role, RANK_ALIAS} : match;
    }
    /* A mapped role matches only its title, but `rewards` may use the usual ones for names. */
    bool is_mapped_elsewhere = match.rank != RANK_NONE && match.rank < RANK_MAPPED &&
                               get_mapped_title(options->mapping, match.role) &&
                               !(options->is_rewards && match.role <= COLUMN_NEXT);
    bool is_unknown_to_legacy =
        options->is_legacy && (match.rank == RANK_ALIAS || match.role > COLUMN_DONE);
    bool is_inapplicable = options->is_rewards && match.role > COLUMN_NEXT &&
                           !(COLUMN_BIT(match.role) & REWARD_COLUMNS);
    return is_mapped_elsewhere || is_unknown_to_legacy || is_inapplicable
               ? (Match){COLUMN_IGNORED, RANK_NONE}
               : match;
}

Column match_column_title(const ColumnOptions *options, Name title) {
    return match_title(options, title).role;
}

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_comment_title(const char *folded) {
    return has_prefix(folded, "note") || has_prefix(folded, "comment") ||
           has_prefix(folded, "remark") || has_prefix(folded, "description");
}

/* The titles of row numbers: "Unnamed: 0", "index" and "level_0" from pandas, and "X", "X.1",
 * "...1" and "_row" from R. */
static bool is_row_number_title(Name title, const char *folded) {
    ShortString stem = short_string_format("%.*s", (int)strcspn(folded, "0123456789"), folded);
    bool is_numbered = *title.text == 'X' && (title.length == 1 || title.text[1] == '.');
    return is_numbered || !*folded || has_prefix(title.text, "...") ||
           contains_word(" unnamed index row ", stem.text) || strcmp(folded, "level0") == 0;
}

/* Returns the role that an unknown title resembles, or COLUMN_IGNORED. */
static Column suggest_role(const char *folded, unsigned taken) {
    /* In reverse order, so that next_state_name matches `next` before `state`. */
    for (int role = ROLE_COUNT - 1; role >= 0; role--) {
        const char *known = COLUMN_TITLES[role];
        bool is_similar =
            strstr(folded, role == COLUMN_PROBABILITY ? "prob" : known) ||
            spelling_compute_distance(folded, strlen(folded), known, strlen(known)) != SIZE_MAX;
        if (is_similar && !(taken & COLUMN_BIT(role))) {
            return (Column)role;
        }
    }
    return COLUMN_IGNORED;
}

void describe_unknown_column(Name title, unsigned taken, ColumnError *error) {
    ShortString folded = utf8_fold_title(title.text, title.length);
    const char *field = find_field_by_title(title.text, title.length);
    Column role = suggest_role(folded.text, taken);
    ShortString hint = {""};
    if (strstr(folded.text, "rate") && !(taken & COLUMN_BIT(COLUMN_PROBABILITY))) {
        hint = (ShortString){"Rates in continuous time are not probabilities, and `normalize` does "
                             "not make them so: uniformize the model first. "};
    } else if (field && strlen(field) > 1) {
        hint = short_string_format(
            "%s is a field of the request, not a column: give it in the query or as an option. ",
            field);
    } else if (role != COLUMN_IGNORED) {
        hint = short_string_format("Did you mean \"%s\"? ", COLUMN_TITLES[role]);
    }
    set_error(error, ERROR_UNKNOWN_FIELD, error->index,
              "the column title %.80s is not known. %sGive it a role with `columns`: state, "
              "action, next, probability, count (of observations), reward (maximized), cost "
              "(minimized) or done. Only if it has no bearing on the model, remove it, or give "
              "`columns`, which ignores unused columns (for a log, with \"probability\": null).",
              name_format(title).text, hint.text);
}

/* Gives each role to its first title of the highest rank. */
static Assignment choose_owners(const ColumnOptions *options, const Name *titles, size_t count) {
    Assignment assignment = {};
    for (size_t i = 0; i < count; i++) {
        Match match = match_title(options, titles[i]);
        if (match.rank != RANK_NONE && match.rank > assignment.ranks[match.role]) {
            assignment.ranks[match.role] = match.rank;
            assignment.owners[match.role] = i;
            assignment.taken |= COLUMN_BIT(match.role);
        }
    }
    return assignment;
}

/* In a matrix, titles such as "p" and "done" are next states. */
static bool detect_matrix(const ColumnOptions *options, const Name *titles,
                          Assignment *assignment) {
    bool has_probability = assignment->taken & COLUMN_BIT(COLUMN_PROBABILITY) &&
                           (assignment->ranks[COLUMN_PROBABILITY] > RANK_ALIAS ||
                            titles[assignment->owners[COLUMN_PROBABILITY]].length > strlen("pr"));
    if (!options->is_ordered || options->is_rewards || has_probability ||
        assignment->taken & COLUMN_BIT(COLUMN_NEXT)) {
        return false;
    }
    assignment->taken &= PAIR_COLUMNS | REWARD_COLUMNS;
    if (assignment->ranks[COLUMN_COST] > RANK_ALIAS &&
        assignment->ranks[COLUMN_REWARD] == RANK_ALIAS) {
        assignment->taken &= ~COLUMN_BIT(COLUMN_REWARD);
    }
    return true;
}

/* Of two roles that exclude each other, keeps the one that `columns` maps. */
static bool resolve_conflict(Assignment *assignment, Column first, Column second, const char *hint,
                             ColumnError *error) {
    unsigned both = COLUMN_BIT(first) | COLUMN_BIT(second);
    bool is_first_mapped = assignment->ranks[first] >= RANK_MAPPED;
    if ((assignment->taken & both) != both) {
        return true;
    }
    assignment->taken &= ~COLUMN_BIT(is_first_mapped ? second : first);
    return is_first_mapped != (assignment->ranks[second] >= RANK_MAPPED) ||
           set_error(error, ERROR_AMBIGUOUS_INPUT, assignment->owners[second],
                     "there is both a %s and a %s column. %sTo use one and ignore the other, give "
                     "`columns` with only the role %s or only the role %s.",
                     COLUMN_TITLES[first], COLUMN_TITLES[second], hint, COLUMN_TITLES[first],
                     COLUMN_TITLES[second]);
}

/* Rewards may be in either table, so the model's reader checks those roles. */
static bool check_mapped_roles(const ColumnOptions *options, unsigned taken, ColumnError *error) {
    for (Column role = 0; !options->is_rewards && role < ROLE_COUNT; role++) {
        const char *title = json_string_value(get_mapped_title(options->mapping, role));
        bool is_optional =
            COLUMN_BIT(role) & REWARD_COLUMNS || (role == COLUMN_DONE && !options->is_ordered);
        if (title && !is_optional && !(taken & COLUMN_BIT(role))) {
            return set_error(error, ERROR_MISSING_FIELD, SIZE_MAX,
                             "no column is titled \"%.80s\", which `columns` gives as the %s.",
                             title, COLUMN_TITLES[role]);
        }
    }
    return true;
}

/* With `columns`, an unused column is ignored, unless that would turn the table into a log. */
static bool may_ignore(const ColumnOptions *options, const char *folded, unsigned taken) {
    bool is_log = !options->is_rewards &&
                  !(taken & (COLUMN_BIT(COLUMN_PROBABILITY) | COLUMN_BIT(COLUMN_OBSERVATIONS))) &&
                  !get_mapped_title(options->mapping, COLUMN_PROBABILITY);
    return options->mapping && !(is_log && (suggest_role(folded, taken) == COLUMN_PROBABILITY ||
                                            strcmp(folded, "rate") == 0));
}

bool assign_column_roles(const ColumnOptions *options, const Name *titles, size_t count,
                         uint8_t *roles, ColumnError *error) {
    Assignment assignment = choose_owners(options, titles, count);
    bool is_matrix = detect_matrix(options, titles, &assignment);
    RETURN_UNLESS(
        check_mapped_roles(options, assignment.taken, error) &&
        resolve_conflict(&assignment, COLUMN_REWARD, COLUMN_COST,
                         "If both count, combine them into one column of net rewards. ", error) &&
        resolve_conflict(&assignment, COLUMN_PROBABILITY, COLUMN_OBSERVATIONS, "", error));
    bool is_leading = true; /* no column with a role precedes */
    for (size_t i = 0; i < count; i++) {
        Match match = match_title(options, titles[i]);
        ShortString folded = utf8_fold_title(titles[i].text, titles[i].length);
        bool is_taken = match.rank != RANK_NONE && assignment.taken & COLUMN_BIT(match.role);
        bool is_row_number = is_leading && is_row_number_title(titles[i], folded.text);
        /* The order of the branches is their precedence, so equal ones cannot be merged. */
        if (is_taken && assignment.owners[match.role] == i) {
            roles[i] = (uint8_t)match.role;
        } else if (is_comment_title(folded.text) || is_row_number) { // NOLINT(*-branch-clone)
            roles[i] = COLUMN_IGNORED;
        } else if (titles[i].length == 0) {
            roles[i] = COLUMN_UNTITLED;
        } else if (is_matrix && !(is_taken && match.rank > RANK_ALIAS)) {
            roles[i] = COLUMN_SUCCESSOR;
        } else if (is_taken && (!options->mapping || match.rank == assignment.ranks[match.role])) {
            return set_error(error, ERROR_INVALID_FIELD, i,
                             "two columns are titled as the %s: %.60s and %.60s. Remove one, or "
                             "choose one with `columns`.",
                             COLUMN_TITLES[match.role],
                             name_format(titles[assignment.owners[match.role]]).text,
                             name_format(titles[i]).text);
        } else if (may_ignore(options, folded.text, assignment.taken)) {
            roles[i] = COLUMN_IGNORED;
        } else {
            error->index = i;
            describe_unknown_column(titles[i], assignment.taken, error);
            return false;
        }
        is_leading &= !options->is_ordered || roles[i] == COLUMN_IGNORED;
    }
    return true;
}

Column find_missing_column(bool is_rewards, unsigned columns) {
    unsigned required = is_rewards ? COLUMN_BIT(COLUMN_STATE) |
                                         (columns & REWARD_COLUMNS ? 0 : COLUMN_BIT(COLUMN_REWARD))
                                   : PAIR_COLUMNS | COLUMN_BIT(COLUMN_NEXT);
    return required & ~columns ? (Column)__builtin_ctz(required & ~columns) : COLUMN_IGNORED;
}
