#include "api/parsers/csv/csv.h"

#include "api/parsers/csv/diagnosis.h"
#include "api/parsers/csv/header.h"
#include "api/parsers/csv/rows.h"

constexpr size_t MAX_COLUMN_COUNT = 1 << 16;

/* One pass over the text. */
typedef struct {
    CsvRowReader rows;
    ColumnOptions options;
    const char *text;
    CsvHeader header;
    Buffer title_text; /* the NUL-terminated titles */
    size_t title_count;
} CsvParser;

static void handle_title(void *user, const char *text, size_t) {
    CsvParser *parser = user;
    if (parser->title_count < MAX_COLUMN_COUNT) {
        buffer_append(&parser->title_text, text, strlen(text) + 1);
        parser->title_count++;
    }
}

/* A matrix's states are numbered in the order of its columns. */
static bool read_successors(CsvRowReader *rows, const Name *titles) {
    const mdp_context *context = rows->tokenizer.context;
    CHECK_ALLOCATION(rows->tokenizer.errors, RESIZE(context, rows->successors, rows->width) &&
                                                 RESIZE(context, rows->entries, rows->width));
    for (size_t i = 0; i < rows->width; i++) {
        int32_t expected_index = rows->table->states.count;
        if (rows->roles[i] != COLUMN_SUCCESSOR) {
            continue;
        }
        RETURN_UNLESS(csv_store_name(rows, COLUMN_NEXT, titles[i].text, titles[i].length));
        rows->successors[i] = rows->row.next;
        if (rows->row.next != expected_index) {
            return csv_report_error(
                &rows->tokenizer, ERROR_INVALID_FIELD, rows->tokenizer.row_line,
                "two columns are titled as the next state \"%.80s\". Each needs a name of its own.",
                titles[i].text);
        }
    }
    return true;
}

static bool assign_roles(CsvParser *parser, const Name *titles) {
    CsvRowReader *rows = &parser->rows;
    ColumnError error;
    if (!assign_column_roles(&parser->options, titles, rows->width, rows->roles, &error)) {
        return csv_report_error(&rows->tokenizer, error.code, parser->header.line, "%s",
                                error.detail);
    }
    for (size_t i = 0; i < rows->width; i++) {
        rows->columns |= rows->roles[i] < ROLE_COUNT ? COLUMN_BIT(rows->roles[i]) : 0;
    }
    bool is_matrix = memchr(rows->roles, COLUMN_SUCCESSOR, rows->width) != nullptr;
    Column missing = find_missing_column(parser->options.is_rewards,
                                         rows->columns | (is_matrix ? COLUMN_BIT(COLUMN_NEXT) : 0));
    if (missing != COLUMN_IGNORED) {
        return csv_report_error(
            &rows->tokenizer, ERROR_MISSING_FIELD, parser->header.line,
            "no column is titled %s. Add one, or map your own title to that role with `columns`.",
            COLUMN_TITLES[missing]);
    }
    rows->table->is_matrix = is_matrix;
    return !is_matrix || read_successors(rows, titles);
}

static void handle_header(void *user) {
    CsvParser *parser = user;
    CsvRowReader *rows = &parser->rows;
    const mdp_context *context = rows->tokenizer.context;
    size_t offset = csv_has_unlabeled_row_numbers(&parser->header);
    rows->width = offset + parser->title_count;
    Name *titles = mdp_allocate(context, rows->width, sizeof *titles);
    if (!titles || parser->title_text.failed || !RESIZE(context, rows->roles, rows->width)) {
        mdp_free(titles);
        errors_set_out_of_memory(rows->tokenizer.errors);
        return;
    }
    titles[0] = (Name){"", 0, 0};
    const char *title = parser->title_text.data;
    for (size_t i = offset; i < rows->width; title += titles[i++].length + 1) {
        titles[i] = (Name){title, strlen(title), 0};
    }
    if (assign_roles(parser, titles) &&
        (parser->options.is_legacy ||
         csv_check_preamble(&rows->tokenizer, parser->text, &parser->header, rows->roles,
                            rows->width))) {
        csv_start_rows(rows);
    }
    mdp_free(titles);
}

/* `parser` has only its inputs set. Afterwards it holds the evidence about separators. */
static bool read_table(CsvParser *parser, const char *end, Field *field) {
    CsvRowReader *rows = &parser->rows;
    CsvTokenizer *tokenizer = &rows->tokenizer;
    table_free(field->table);
    field->table = rows->table =
        table_create(tokenizer->context, TABLE_CSV, parser->options.is_rewards);
    CHECK_ALLOCATION(tokenizer->errors, field->table);
    tokenizer->user = parser;
    bool valid = csv_tokenize(tokenizer, parser->header.start, end);
    table_finish(field->table);
    const bool *proven = rows->evidence.proven;
    field->table->is_body = !tokenizer->pointer;
    field->table->decimal_points = proven[POINT] || (!proven[COMMA] && tokenizer->delimiter != ';');
    field->table->decimal_commas = !proven[POINT] && (proven[COMMA] || tokenizer->delimiter != ',');
    buffer_free(&parser->title_text);
    mdp_free(rows->roles);
    mdp_free(rows->successors);
    mdp_free(rows->entries);
    return valid;
}

/* Determines from the other cells whether the separator in 1,250 groups thousands. */
static bool resolve_separator(const CsvRowReader *reader, int separator, bool *groups) {
    const SeparatorEvidence *evidence = &reader->evidence;
    bool is_decimal = evidence->proven[separator];
    bool is_grouping = evidence->proven[1 - separator];
    /* Unless the delimiter is a semicolon, a point is decimal by default. */
    is_decimal |= separator == POINT && !is_grouping && reader->tokenizer.delimiter != ';';
    *groups = evidence->ambiguous[separator] && is_grouping;
    char sign = separator == POINT ? '.' : ',';
    return !evidence->ambiguous[separator] || is_decimal != is_grouping ||
           csv_report_error(
               &reader->tokenizer, ERROR_INVALID_FIELD, reader->ambiguous_line[separator],
               "a number of the form 1%c250 could be 1.25 or 1250, and the rest of the file does "
               "not tell. If it is 1.25, add a fourth decimal place (1%c2500); if it is 1250, "
               "write such numbers without thousands separators.",
               sign, sign);
}

static bool report_missing_header(const CsvParser *parser) {
    const CsvTokenizer *tokenizer = &parser->rows.tokenizer;
    const char *format = tokenizer->pointer && !strpbrk(parser->text, "\r\n")
                             ? "A string here is the text of a CSV table, not a file name; on the "
                               "command line, write @FILE."
                             : diagnose_text_format(parser->text);
    if (format) {
        return csv_report_error(tokenizer, ERROR_MALFORMED_BODY, 1, "there is no CSV header. %s",
                                format);
    }
    return csv_report_error(
        tokenizer, ERROR_MISSING_FIELD, 1,
        "there are no column titles, nor on any later line. Start the table with a line that "
        "titles its columns, in their order: %s. To use titles of your own, map them with "
        "`columns`.",
        parser->options.is_rewards
            ? "state, optionally action and next, and reward or cost"
            : "state, action, next, probability (unless it is a log), and reward or cost");
}

bool csv_read_table(const char *text, size_t length, bool is_body, const Document *document,
                    Field *field, ErrorList *errors) {
    ShortString pointer = document_format_pointer(document, field->name);
    size_t bom_length = measure_bom(text);
    CsvParser first = {
        .rows.tokenizer = {document->context, errors, is_body ? nullptr : pointer.text,
                           .is_lenient = document->is_legacy, .handle_cell = handle_title,
                           .handle_row = handle_header},
        .options = {document->columns, field->rule->kind == FIELD_REWARDS, true,
                    document->is_legacy},
        .text = text + bom_length,
        .title_text = {.context = document->context},
    };
    if (!csv_find_header(first.text, &first.options, CSV_DELIMITERS, &first.header)) {
        return report_missing_header(&first);
    }
    if (is_body && !strpbrk(text, "\r\n")) {
        return csv_report_error(
            &first.rows.tokenizer, ERROR_MALFORMED_BODY, 1,
            "the CSV ends. curl -d removes line breaks: send the file with --data-binary.");
    }
    first.rows.tokenizer.delimiter = first.header.delimiter;
    first.rows.tokenizer.line = first.header.line;
    CsvParser second = first;
    bool *groups = second.rows.evidence.groups;
    return read_table(&first, text + length, field) &&
           resolve_separator(&first.rows, POINT, &groups[POINT]) &&
           resolve_separator(&first.rows, COMMA, &groups[COMMA]) &&
           (!(groups[POINT] || groups[COMMA]) || read_table(&second, text + length, field));
}
