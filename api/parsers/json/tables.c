#include "api/parsers/json/tables.h"

#include "api/base/decimal.h"
#include "api/parsers/csv/csv.h"
#include "api/parsers/json/tokens.h"

#include <stdcountof.h>

constexpr int32_t MAX_KEY_COUNT = 256;

static const Column GYMNASIUM_ORDER[] = {COLUMN_PROBABILITY, COLUMN_NEXT, COLUMN_REWARD,
                                         COLUMN_DONE};

/* Maps each spelling of a composite name to its canonical form, which is slow to compute. */
typedef struct {
    Names spellings, canonical_names;
    Buffer indices; /* int32_t[spellings.count] into canonical_names */
    Buffer scratch;
} CompositeCache;

typedef struct {
    Scanner *scanner;
    ShortString pointer; /* of the field */
    ColumnOptions options;
    Table *table;
    TableRow row;
    size_t index; /* of the row within its array */
    const char *start;
    double fraction_per_byte;     /* 1 / the number of bytes from `start` */
    Names keys;                   /* of all records so far */
    uint8_t roles[MAX_KEY_COUNT]; /* by key */
    CompositeCache composites;
} RowReader;

/* `cell` is a key or an index within the row, or "" for the row itself. */
[[gnu::format(printf, 4, 5)]]
static bool report_row_error(const RowReader *reader, ErrorCode code, const char *cell,
                             const char *format, ...) {
    ShortString row = table_format_row_pointer(reader->table, reader->pointer, reader->row.state,
                                               reader->row.action, reader->index);
    ShortString pointer = *cell ? pointer_append_member(row, cell) : row;
    Buffer detail = {.context = &UNBUDGETED_CONTEXT};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&detail, format, arguments);
    va_end(arguments);
    REPORT_AT(reader->scanner->errors, code, pointer.text, "%s%s%s", pointer.text,
              detail.failed ? "" : detail.data,
              reader->options.is_rewards && code != ERROR_UNKNOWN_FIELD
                  ? " (`rewards` is a table that goes with `transitions`; the array that goes with "
                    "P is R.)"
                  : "");
    buffer_free(&detail);
    return false;
}

/* ---- Cells ---- */

/* Reads the array or object at the scanner. Returns false if it is not a valid name. */
static bool read_composite_name(RowReader *reader, Name *name) {
    Scanner *scanner = reader->scanner;
    CompositeCache *cache = &reader->composites;
    const char *start = scanner->at;
    if (!scanner_skip_value(scanner) || (size_t)(scanner->at - start) > MAX_NAME_BYTES) {
        return false;
    }
    Name spelling = {start, (size_t)(scanner->at - start), 0};
    int32_t known_count = cache->spellings.count;
    int32_t index = names_add(scanner->context, &cache->spellings, spelling);
    int32_t canonical_index = MDP_NONE;
    if (index == known_count) {
        if (!name_parse_composite(spelling.text, spelling.length, &cache->scratch, name)) {
            return cache->scratch.failed && scanner_set_out_of_memory(scanner);
        }
        canonical_index = names_add(scanner->context, &cache->canonical_names, *name);
        buffer_append(&cache->indices, (const char *)&canonical_index, sizeof canonical_index);
    } else if (index != MDP_NONE) {
        memcpy(&canonical_index, cache->indices.data + (size_t)index * sizeof index, sizeof index);
    }
    if (canonical_index == MDP_NONE || cache->indices.failed) {
        return scanner_set_out_of_memory(scanner);
    }
    *name = names_get(&cache->canonical_names, canonical_index);
    return true;
}

static bool store_cell(RowReader *reader, Column column, const Token *token) {
    TableRow *row = &reader->row;
    if (column == COLUMN_DONE) {
        row->done = token->number == 1;
        return token->kind == TOKEN_NULL || token_to_element(token, ELEMENT_BOOLEAN, &(double){});
    }
    if (column > COLUMN_NEXT) {
        double *number = table_row_get_number(row, column);
        return token_to_element(token, ELEMENT_NUMBER, number) &&
               (column != COLUMN_OBSERVATIONS || is_valid_count(*number));
    }
    Name name;
    bool is_composite = token->kind == TOKEN_ARRAY || token->kind == TOKEN_OBJECT;
    return (is_composite ? read_composite_name(reader, &name) : token_to_name(token, &name)) &&
           (table_set_name(reader->table, row, column, &name) ||
            scanner_set_out_of_memory(reader->scanner));
}

/* Fast path for numeric cells. Advances only on success. */
static bool read_plain_cell(RowReader *reader, Column column) {
    Scanner *scanner = reader->scanner;
    const char *at = scanner->at = skip_whitespace(scanner->at);
    if (column <= COLUMN_NEXT) {
        Name name = {};
        at = decimal_read_small_integer(at, scanner->end, &name.number);
        at = at && *at == ',' && table_set_name(reader->table, &reader->row, column, &name)
                 ? at
                 : nullptr;
    } else {
        at = column == COLUMN_DONE || column == COLUMN_OBSERVATIONS
                 ? nullptr
                 : decimal_read(at, scanner->end, table_row_get_number(&reader->row, column));
    }
    scanner->at = at ? at : scanner->at;
    return at != nullptr;
}

/* `index` is that of the cell in an array, or of its key in reader->keys. */
static bool read_cell(RowReader *reader, Column column, size_t index, bool is_record) {
    reader->row.columns |= COLUMN_BIT(column);
    if (read_plain_cell(reader, column)) {
        return true;
    }
    Token token;
    RETURN_UNLESS(scanner_read_unwrapped_token(reader->scanner, &token));
    if (store_cell(reader, column, &token) || reader->scanner->failed) {
        return !reader->scanner->failed;
    }
    return report_row_error(reader, ERROR_INVALID_FIELD,
                            is_record ? names_get(&reader->keys, (int32_t)index).text
                                      : short_string_format("%zu", index).text,
                            " is %.80s, but the %s must be %s.", token_format(&token).text,
                            COLUMN_TITLES[column], describe_column_type(column));
}

/* ---- Rows ---- */

/* Adds the keys of the record at `start` and assigns their roles. Known keys must keep theirs. */
static bool assign_key_roles(RowReader *reader, const char *start, int depth) {
    Scanner *scanner = reader->scanner;
    int32_t known_count = reader->keys.count;
    scanner->at = scanner->polled = start;
    scanner->depth = depth;
    Token key;
    for (size_t i = 0; !scanner->failed && scanner_next_member(scanner, i, &key); i++) {
        if (names_add(scanner->context, &reader->keys, (Name){key.text, key.length, 0}) ==
            MDP_NONE) {
            return scanner_set_out_of_memory(scanner);
        }
        if (reader->keys.count > MAX_KEY_COUNT) {
            return report_row_error(
                reader, ERROR_UNKNOWN_FIELD, "",
                " brings the table to more than %d different keys. Remove the unused ones.",
                MAX_KEY_COUNT);
        }
        scanner_skip_value(scanner);
    }
    Name titles[MAX_KEY_COUNT];
    uint8_t roles[MAX_KEY_COUNT];
    for (int32_t i = 0; i < reader->keys.count; i++) {
        titles[i] = names_get(&reader->keys, i);
    }
    ColumnError error;
    if (scanner->failed ||
        !assign_column_roles(&reader->options, titles, (size_t)reader->keys.count, roles, &error)) {
        return !scanner->failed &&
               report_row_error(reader, error.code,
                                error.index == SIZE_MAX ? "" : titles[error.index].text, ": %s",
                                error.detail);
    }
    if (memcmp(roles, reader->roles, (size_t)known_count) != 0) {
        return report_row_error(
            reader, ERROR_INVALID_FIELD, "",
            " has another key for a role than the rows before it. Use the same keys in every row.");
    }
    memcpy(reader->roles, roles, (size_t)reader->keys.count);
    scanner->at = scanner->polled = start;
    return true;
}

/* Keys usually come in the same order in every record. */
static int32_t find_key(const RowReader *reader, const Token *key, size_t hint) {
    Name name = {key->text, key->length, 0};
    bool is_at_hint = hint < (size_t)reader->keys.count &&
                      name_equals(names_get(&reader->keys, (int32_t)hint), name);
    return is_at_hint ? (int32_t)hint : names_find_exact(&reader->keys, name);
}

/* Stops at a key that is new to the table, and then sets *has_new_key. */
static bool read_members(RowReader *reader, bool *has_new_key) {
    Token key;
    reader->row.columns = 0;
    for (size_t i = 0; scanner_next_member(reader->scanner, i, &key); i++) {
        int32_t index = find_key(reader, &key, i);
        if (index == MDP_NONE) {
            *has_new_key = true;
            return false;
        }
        Column column = reader->roles[index];
        if (reader->row.columns & COLUMN_BIT(column)) {
            return report_row_error(reader, ERROR_INVALID_FIELD,
                                    names_get(&reader->keys, index).text,
                                    " is given twice. Keep one.");
        }
        if (column >= ROLE_COUNT ? !scanner_skip_value(reader->scanner)
                                 : !read_cell(reader, column, (size_t)index, true)) {
            return false;
        }
    }
    return !reader->scanner->failed;
}

static bool read_record(RowReader *reader) {
    const char *start = reader->scanner->at;
    int depth = reader->scanner->depth;
    bool has_new_key = false;
    return read_members(reader, &has_new_key) ||
           (has_new_key && assign_key_roles(reader, start, depth) &&
            read_members(reader, &has_new_key));
}

/* The roles in a row of rewards depend on its length. */
static size_t measure_row(Scanner *scanner) {
    const char *start = scanner->at;
    size_t length = 0;
    while (scanner_next_element(scanner, length) && scanner_skip_value(scanner)) {
        length++;
    }
    scanner->at = scanner->polled = start;
    return length;
}

static Column get_gymnasium_column(size_t index) {
    return index < countof(GYMNASIUM_ORDER) ? GYMNASIUM_ORDER[index] : COLUMN_IGNORED;
}

static const char *describe_array_row(const Table *table) {
    if (table->source == TABLE_GYMNASIUM) {
        return "[probability, next, reward, done]";
    }
    return table->is_rewards
               ? "[state, reward], [state, action, reward] or [state, action, next, reward]"
               : "[state, action, next, probability, reward], and optionally done";
}

static bool read_array_row(RowReader *reader) {
    bool is_gymnasium = reader->table->source == TABLE_GYMNASIUM;
    bool is_rewards = reader->options.is_rewards;
    size_t length = is_rewards ? measure_row(reader->scanner) : 0;
    for (size_t i = 0; !reader->scanner->failed && scanner_next_element(reader->scanner, i); i++) {
        Column column =
            is_gymnasium ? get_gymnasium_column(i) : get_positional_column(is_rewards, i, length);
        if (column == COLUMN_IGNORED) {
            return report_row_error(reader, ERROR_SHAPE_MISMATCH, "", " is too long. A row is %s.",
                                    describe_array_row(reader->table));
        }
        RETURN_UNLESS(read_cell(reader, column, i, false));
    }
    return !reader->scanner->failed;
}

static bool check_row_columns(const RowReader *reader) {
    const Table *table = reader->table;
    unsigned columns = reader->row.columns & ~COLUMN_BIT(COLUMN_DONE);
    if (table->count > 0 && columns == table->columns) {
        return true;
    }
    Column column = find_missing_column(table->is_rewards, columns);
    if (column == COLUMN_IGNORED && table->count > 0) {
        column = (Column)__builtin_ctz(columns ^ table->columns);
    }
    return column == COLUMN_IGNORED ||
           report_row_error(reader, ERROR_MISSING_FIELD, "",
                            columns & COLUMN_BIT(column)
                                ? " has a %s, but the rows before it have none."
                                : " has no %s. Every row needs one.",
                            COLUMN_TITLES[column]);
}

static bool read_row(RowReader *reader, unsigned columns) {
    Table *table = reader->table;
    reader->row.columns = columns;
    reader->row.done = false;
    reader->row.line = (int32_t)min_size(reader->index, INT32_MAX);
    char first = scanner_peek(reader->scanner);
    bool is_record = first == '{' && table->source != TABLE_GYMNASIUM;
    if (!is_record && first != '[') {
        return report_row_error(reader, ERROR_INVALID_FIELD, "",
                                " is not a row. Write each row as a list or an object of its own.");
    }
    if (!(is_record ? read_record(reader) : read_array_row(reader)) || !check_row_columns(reader)) {
        return false;
    }
    table->fraction_read =
        (double)(reader->scanner->at - reader->start) * reader->fraction_per_byte;
    return table_add_row(table, &reader->row) || scanner_set_out_of_memory(reader->scanner);
}

/* Reads an array of rows, or the single unwrapped row that R and Octave write. */
static bool read_rows(RowReader *reader, unsigned columns) {
    Scanner *scanner = reader->scanner;
    reader->index = 0;
    if (scanner_peek(scanner) != '[' || !strchr("[{]", *skip_whitespace(scanner->at + 1))) {
        return read_row(reader, columns);
    }
    for (; scanner_next_element(scanner, reader->index); reader->index++) {
        RETURN_UNLESS(read_row(reader, columns));
    }
    return !scanner->failed;
}

/* ---- Gymnasium ---- */

/* Advances to the next member or element, and uses its key or index as the row's state or action.
 */
static bool read_next_key(RowReader *reader, char opener, size_t index, Column column) {
    Token key;
    Name name = {.number = (double)index};
    if (opener == '[' ? !scanner_next_element(reader->scanner, index)
                      : !scanner_next_member(reader->scanner, index, &key)) {
        return false;
    }
    if (opener == '{') {
        name = name_parse(key.text, key.length);
    }
    return table_set_name(reader->table, &reader->row, column, &name) ||
           scanner_set_out_of_memory(reader->scanner);
}

/* Reads the states, or the actions of one state. */
// NOLINTNEXTLINE(misc-no-recursion): two levels
static bool read_gymnasium(RowReader *reader, Column column) {
    char opener = scanner_peek(reader->scanner);
    if (opener != '{' && opener != '[') {
        return REPORT_AT(reader->scanner->errors, ERROR_INVALID_FIELD, reader->pointer.text,
                         "gymnasium must map each state to its actions, and each action to a list "
                         "of [probability, next, reward, done], as json.dumps(env.unwrapped.P, "
                         "default=int) writes it.");
    }
    bool valid = true;
    for (size_t i = 0; valid && read_next_key(reader, opener, i, column); i++) {
        if (column == COLUMN_STATE) {
            valid = read_gymnasium(reader, COLUMN_ACTION);
        } else {
            valid = table_start_run(reader->table, &reader->row)
                        ? read_rows(reader, PAIR_COLUMNS)
                        : scanner_set_out_of_memory(reader->scanner);
        }
    }
    return valid && !reader->scanner->failed;
}

/* ---- The field ---- */

/* Returns true, and advances, if the next value is a string or a string in an array of one. */
static bool read_csv_text(Scanner *scanner, Token *token) {
    const char *start = scanner->at;
    if (*skip_whitespace(start + (*start == '[')) == '"' &&
        scanner_read_unwrapped_token(scanner, token) && token->kind == TOKEN_STRING) {
        return true;
    }
    scanner->at = scanner->failed ? scanner->at : start;
    return false;
}

static bool read_csv_table(Scanner *scanner, const Token *token, const Document *document,
                           Field *field) {
    Buffer *text = &scanner->decoded;
    if (token->text != text->data) { /* the parser needs a NUL at the end */
        text->length = 0;
        buffer_append(text, token->text, token->length);
    }
    if (text->failed) {
        return scanner_set_out_of_memory(scanner);
    }
    /* The tokenizer takes any error as its own signal to stop. */
    bool valid = !errors_has_any(scanner->errors) &&
                 csv_read_table(text->data, text->length, false, document, field, scanner->errors);
    buffer_free(text);
    return valid;
}

bool json_read_table(Scanner *scanner, const Document *document, Field *field) {
    bool is_gymnasium = field->rule->kind == FIELD_GYMNASIUM;
    bool is_rewards = field->rule->kind == FIELD_REWARDS;
    Token token;
    if (!is_gymnasium && read_csv_text(scanner, &token)) {
        return read_csv_table(scanner, &token, document, field);
    }
    field->table =
        table_create(scanner->context, is_gymnasium ? TABLE_GYMNASIUM : TABLE_JSON, is_rewards);
    if (!field->table || scanner->failed) {
        return scanner_set_out_of_memory(scanner);
    }
    RowReader reader = {
        scanner,
        document_format_pointer(document, field->name),
        {document->columns, .is_rewards = is_rewards},
        field->table,
        .start = scanner->at,
        .fraction_per_byte = 1 / (double)(scanner->end - scanner->at + 1),
        .composites = {.indices.context = scanner->context, .scratch.context = scanner->context}};
    bool valid = is_gymnasium ? read_gymnasium(&reader, COLUMN_STATE) : read_rows(&reader, 0);
    table_finish(field->table);
    names_free(&reader.keys);
    names_free(&reader.composites.spellings);
    names_free(&reader.composites.canonical_names);
    buffer_free(&reader.composites.indices);
    buffer_free(&reader.composites.scratch);
    return valid;
}
