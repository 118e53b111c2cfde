#include "api/parsers/csv/rows.h"

#include "api/base/decimal.h"

#include <ctype.h>

constexpr ptrdiff_t MAX_PLAIN_CELL_BYTES = 1 << 11;

/* ---- Rows ---- */

static void record_ambiguous_lines(CsvRowReader *reader) {
    for (int separator = 0; separator < SEPARATOR_COUNT; separator++) {
        if (reader->evidence.ambiguous[separator] && reader->ambiguous_line[separator] == 0) {
            reader->ambiguous_line[separator] = reader->tokenizer.row_line;
        }
    }
}

/* A row without nonzero entries keeps one zero, so that its pair exists and is validated. */
static bool add_matrix_row(CsvRowReader *reader) {
    TableRow *row = &reader->row;
    if (reader->entry_count == 0) {
        reader->entries[reader->entry_count++] = (MatrixEntry){row->state, 0};
    }
    row->columns |= COLUMN_BIT(COLUMN_NEXT) | COLUMN_BIT(COLUMN_PROBABILITY);
    reader->table->previous_state_count = reader->table->states.count;
    bool stored = true;
    for (size_t i = 0; stored && i < reader->entry_count; i++) {
        row->next = reader->entries[i].next;
        row->probability = reader->entries[i].probability;
        stored = table_add_row(reader->table, row);
    }
    return stored;
}

static bool add_row(CsvRowReader *reader) {
    reader->row.line = reader->tokenizer.row_line;
    reader->table->fraction_read = reader->tokenizer.fraction_read;
    record_ambiguous_lines(reader);
    return (reader->successors ? add_matrix_row(reader)
                               : table_add_row(reader->table, &reader->row)) ||
           errors_set_out_of_memory(reader->tokenizer.errors);
}

static void handle_row(void *user) {
    CsvRowReader *reader = user;
    unsigned missing = reader->columns & ~reader->row.columns & ~COLUMN_BIT(COLUMN_DONE);
    if (reader->has_content && missing) {
        csv_report_error(
            &reader->tokenizer, ERROR_MISSING_FIELD, reader->tokenizer.row_line,
            "the %s is missing. If the row is data, complete it; remove only totals and footnotes.",
            COLUMN_TITLES[__builtin_ctz(missing)]);
    } else if (reader->has_content) {
        add_row(reader);
    }
    reader->row.columns = 0;
    reader->entry_count = 0;
    reader->row.done = reader->has_content = false;
}

/* ---- Cells from libcsv ---- */

bool csv_store_name(CsvRowReader *reader, Column column, const char *text, size_t length) {
    Table *table = reader->table;
    int32_t previous_count = table->states.count + table->actions.count;
    Name name = name_parse_integer(text, length);
    CHECK_ALLOCATION(reader->tokenizer.errors, table_set_name(table, &reader->row, column, &name));
    /* A known name has been validated. */
    return table->states.count + table->actions.count == previous_count ||
           utf8_is_valid(text, length) ||
           csv_report_error(
               &reader->tokenizer, ERROR_MALFORMED_BODY, reader->tokenizer.line,
               "the %s \"%.80s\" is not UTF-8, or has a NUL byte. Save the file as \"CSV UTF-8\".",
               COLUMN_TITLES[column], text);
}

static void add_matrix_entry(CsvRowReader *reader, size_t cell_index, double probability) {
    if (probability != 0) {
        reader->entries[reader->entry_count++] =
            (MatrixEntry){reader->successors[cell_index], probability};
    }
}

static bool parse_value(CsvRowReader *reader, Column column, const char *text, size_t length) {
    double *number = table_row_get_number(&reader->row, column);
    switch (column) {
    case COLUMN_DONE:
        return parse_cell_boolean(text, &reader->row.done);
    case COLUMN_PROBABILITY:
    case COLUMN_SUCCESSOR:
        return parse_cell_probability(text, length, &reader->evidence, number);
    case COLUMN_OBSERVATIONS:
        /* In 1,250 the separator can only group thousands. */
        return parse_cell_number(text, length, &(SeparatorEvidence){.groups = {true, true}},
                                 number) &&
               is_valid_count(*number);
    default:
        return parse_cell_number(text, length, &reader->evidence, number);
    }
}

static void report_invalid_value(const CsvRowReader *reader, Column column, const char *text) {
    const CsvTokenizer *tokenizer = &reader->tokenizer;
    if (column > COLUMN_OBSERVATIONS) { /* a matrix's next state */
        csv_report_error(
            tokenizer, ERROR_INVALID_FIELD, tokenizer->row_line,
            "\"%.80s\" is not a probability. No column is titled next, so the table is read as a "
            "matrix with a column for the next state %.80s. If that column holds next states, "
            "title it next or map it with `columns`.",
            text,
            names_format(&reader->table->states, reader->successors[tokenizer->cell_index]).text);
        return;
    }
    const char *expected = column == COLUMN_DONE || column == COLUMN_OBSERVATIONS
                               ? describe_column_type(column)
                               : "a number, such as 0.25 or 25%";
    csv_report_error(tokenizer, ERROR_INVALID_FIELD, tokenizer->row_line,
                     "the %s is \"%.80s\", but must be %s.", COLUMN_TITLES[column], text, expected);
}

static void handle_cell(void *user, const char *text, size_t length) {
    CsvRowReader *reader = user;
    size_t index = reader->tokenizer.cell_index;
    Column column = index < reader->width ? reader->roles[index] : COLUMN_UNTITLED;
    bool may_be_empty = column > COLUMN_NEXT && column < COLUMN_OBSERVATIONS;
    if (column == COLUMN_IGNORED || (length == 0 && !may_be_empty)) {
        return;
    }
    reader->has_content |= length > 0;
    reader->row.columns |= column < ROLE_COUNT ? COLUMN_BIT(column) : 0;
    if (column == COLUMN_UNTITLED) {
        csv_report_error(&reader->tokenizer, ERROR_SHAPE_MISMATCH, reader->tokenizer.row_line,
                         "\"%.80s\" is in a column with no title. If numbers or names hold commas, "
                         "put them in quotes or separate the cells with semicolons.",
                         text);
    } else if (column <= COLUMN_NEXT) {
        csv_store_name(reader, column, text, length);
    } else if (!parse_value(reader, column, text, length)) {
        report_invalid_value(reader, column, text);
    } else if (column == COLUMN_SUCCESSOR) {
        add_matrix_entry(reader, index, reader->row.probability);
    }
}

/* ---- The fast path: rows without escapes or padding are read in place, twice as fast ---- */

/* Matches a cell of printable UTF-8, optionally quoted, without inner quotes or padding. Returns
 * the cell's end, or nullptr. */
static const char *find_plain_text(const char *cell, const char *limit, char delimiter,
                                   Name *found) {
    bool is_quoted = *cell == '"';
    const char *text = cell + is_quoted;
    const char *end = text;
    for (size_t size = 1; size > 0 && end - text < MAX_PLAIN_CELL_BYTES; end += size) {
        size = *end != delimiter && *end != '"' && (unsigned char)*end >= ' ';
        if ((unsigned char)*end >= 0x80) {
            size = utf8_measure_sequence(end, (size_t)(limit - end));
        }
    }
    *found = (Name){text, (size_t)(end - text), 0};
    bool is_plain = is_quoted ? *end == '"' : *text != ' ' && end[-1] != ' ';
    return is_plain && is_cell_end(end + is_quoted, delimiter) ? end + is_quoted : nullptr;
}

static const char *read_plain_name(CsvRowReader *reader, Column column, const char *text,
                                   const char *limit) {
    char delimiter = reader->tokenizer.delimiter;
    Name name = {};
    const char *end = decimal_read_small_integer(text, limit, &name.number);
    if (!end || !is_cell_end(end, delimiter)) {
        end = find_plain_text(text, limit, delimiter, &name);
        if (!end || name.length == 0) {
            return nullptr;
        }
        name = is_digit(*name.text) ? name_parse_integer(name.text, name.length) : name;
    }
    CHECK_ALLOCATION(reader->tokenizer.errors,
                     table_set_name(reader->table, &reader->row, column, &name));
    return end;
}

static const char *read_plain_boolean(const char *text, bool *value) {
    char word[sizeof "false"] = "";
    size_t length = 0;
    for (; length + 1 < sizeof word && isalnum((unsigned char)text[length]); length++) {
        word[length] = text[length];
    }
    return parse_cell_boolean(word, value) ? text + length : nullptr;
}

static const char *read_plain_cell(CsvRowReader *reader, size_t index, const char *text,
                                   const char *limit) {
    Column column = reader->roles[index];
    TableRow *row = &reader->row;
    char delimiter = reader->tokenizer.delimiter;
    if (column <= COLUMN_NEXT) {
        return read_plain_name(reader, column, text, limit);
    }
    switch (column) {
    case COLUMN_DONE:
        return read_plain_boolean(text, &row->done);
    case COLUMN_OBSERVATIONS:
        return decimal_read_small_integer(text, limit, &row->probability);
    case COLUMN_IGNORED:
        return find_plain_text(text, limit, delimiter, &(Name){});
    case COLUMN_UNTITLED:
        return text;
    case COLUMN_SUCCESSOR:
        row->probability = 0;
        text =
            is_cell_end(text, delimiter)
                ? text
                : parse_plain_number(text, limit, delimiter, &reader->evidence, &row->probability);
        add_matrix_entry(reader, index, row->probability);
        return text;
    default:
        return parse_plain_number(text, limit, delimiter, &reader->evidence,
                                  table_row_get_number(row, column));
    }
}

static const char *read_plain_row(void *user, const char *at, const char *limit) {
    CsvRowReader *reader = user;
    for (size_t i = 0; at && i < reader->width; i++) {
        at = i == 0 || *at++ == reader->tokenizer.delimiter ? read_plain_cell(reader, i, at, limit)
                                                            : nullptr;
    }
    at = at && *at == '\r' ? at + 1 : at;
    reader->row.columns = reader->columns;
    bool is_added = at && *at == '\n' && add_row(reader);
    reader->row.columns = 0;
    reader->row.done = false;
    reader->entry_count = 0;
    return is_added ? at + 1 : nullptr;
}

void csv_start_rows(CsvRowReader *reader) {
    reader->tokenizer.user = reader;
    reader->tokenizer.handle_cell = handle_cell;
    reader->tokenizer.handle_row = handle_row;
    reader->tokenizer.read_plain_row = read_plain_row;
}
