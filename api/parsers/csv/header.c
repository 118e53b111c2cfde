#include "api/parsers/csv/header.h"

#include "api/document/fields.h"
#include "api/parsers/csv/cells.h"

constexpr ptrdiff_t MAX_PREAMBLE_BYTES = 1 << 20;
constexpr size_t MAX_TITLE_BYTES = 256;
constexpr int MIN_MATCHES = 3;
constexpr int CERTAIN_MATCHES = 4;
constexpr int32_t LOOKAHEAD_LINES = 20; /* in which a better header may follow a candidate */

/* A cursor over the cells of one line. Unlike the tokenizer, it accepts any text. */
typedef struct {
    const char *at, *end;
    char delimiter;
} LineCursor;

static LineCursor start_line(const char *line, char delimiter) {
    return (LineCursor){line, line + strcspn(line, "\r\n"), delimiter};
}

static const char *find_next_line(const char *line) {
    const char *end = line + strcspn(line, "\r\n");
    return end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
}

/* Sets *cell to the next cell, without outer spaces and quotes. Returns false past the last one. */
static bool read_next_cell(LineCursor *cursor, Name *cell) {
    const char *start = cursor->at;
    const char *end = start;
    if (start > cursor->end) {
        return false;
    }
    for (bool is_quoted = false; end < cursor->end && (is_quoted || *end != cursor->delimiter);
         end++) {
        is_quoted ^= *end == '"' && *start == '"';
    }
    cursor->at = end + 1;
    while (start < end && (*start == ' ' || *start == '"')) {
        start++;
    }
    while (start < end && (end[-1] == ' ' || end[-1] == '"')) {
        end--;
    }
    *cell = (Name){start, (size_t)(end - start), 0};
    return true;
}

/* Returns how many roles the line's cells match, or 0 if those could not be a header. */
static int score_line(const ColumnOptions *options, LineCursor cursor) {
    unsigned roles = 0;
    if (!memchr(cursor.at, cursor.delimiter, (size_t)(cursor.end - cursor.at))) {
        return 0;
    }
    for (Name cell; read_next_cell(&cursor, &cell);) {
        bool may_be_title = cell.length > 0 && cell.length <= MAX_TITLE_BYTES &&
                            (options->mapping || !is_digit(*cell.text));
        roles |= may_be_title ? COLUMN_BIT(match_column_title(options, cell)) : 0;
    }
    int score = __builtin_popcount(roles & ~COLUMN_BIT(COLUMN_IGNORED));
    bool has_essentials = options->is_rewards ? roles & COLUMN_BIT(COLUMN_STATE)
                                              : (roles & PAIR_COLUMNS) == PAIR_COLUMNS;
    return score >= MIN_MATCHES ||
                   (!options->is_legacy && (has_essentials || (options->mapping && score > 1)))
               ? score
               : 0;
}

bool csv_find_header(const char *text, const ColumnOptions *options, const char *delimiters,
                     CsvHeader *header) {
    int best_score = 0;
    int32_t last_line = INT32_MAX;
    const char *line = text;
    for (int32_t number = 1; *line && line - text < MAX_PREAMBLE_BYTES && number <= last_line;
         number++, line = find_next_line(line)) {
        LineCursor cursor = start_line(line, 0);
        cursor.end =
            cursor.end - line > MAX_PREAMBLE_BYTES ? line + MAX_PREAMBLE_BYTES : cursor.end;
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            cursor.delimiter = *delimiter;
            int score = score_line(options, cursor);
            if (score > best_score) {
                best_score = score;
                *header = (CsvHeader){line, number, *delimiter};
                last_line =
                    number + (options->is_legacy || score >= CERTAIN_MATCHES ? 0 : LOOKAHEAD_LINES);
            }
        }
    }
    return best_score > 0;
}

bool csv_has_unlabeled_row_numbers(const CsvHeader *header) {
    const char *row = find_next_line(header->start);
    size_t digit_count = *row == '"' ? strspn(row + 1, "0123456789") : 0;
    if (*header->start != '"' || digit_count == 0 || row[1 + digit_count] != '"') {
        return false;
    }
    LineCursor titles = start_line(header->start, header->delimiter);
    LineCursor cells = start_line(row, header->delimiter);
    Name cell = {};
    bool has_titles = true;
    while (read_next_cell(&titles, &cell)) {
        has_titles &= cell.length > 0 && read_next_cell(&cells, &cell);
    }
    return has_titles && read_next_cell(&cells, &cell) && cell.length > 0 &&
           !read_next_cell(&cells, &cell);
}

static bool is_valid_cell(Column role, Name cell) {
    if (role <= COLUMN_NEXT) {
        return cell.length > 0;
    }
    if (role == COLUMN_DONE || (role >= ROLE_COUNT && role != COLUMN_SUCCESSOR)) {
        return true;
    }
    ShortString text =
        short_string_format("%.*s", (int)min_size(cell.length, MAX_TITLE_BYTES), cell.text);
    return (cell.length > 0 || role == COLUMN_SUCCESSOR) &&
           parse_cell_probability(text.text, strlen(text.text), &(SeparatorEvidence){},
                                  &(double){});
}

static bool is_data_row(LineCursor cursor, const uint8_t *roles, size_t role_count) {
    for (size_t i = 0; i < role_count; i++) {
        Name cell = {"", 0, 0};
        if (!read_next_cell(&cursor, &cell) && roles[i] >= ROLE_COUNT) {
            continue; /* a row may omit trailing cells that have no role */
        }
        RETURN_UNLESS(is_valid_cell(roles[i], cell));
    }
    return true;
}

/* Returns the field that starts the line, as in "discount,0.9" or "discount: 0.9", or nullptr. */
static const char *find_leading_field(LineCursor cursor) {
    Name cell = {};
    read_next_cell(&cursor, &cell);
    ShortString text =
        short_string_format("%.*s", (int)min_size(cell.length, MAX_TITLE_BYTES), cell.text);
    size_t length = strcspn(text.text, ":=,;\t|");
    bool is_prose = text.text[length] && strchr(skip_whitespace(text.text + length + 1), ' ');
    return length == 0 || is_prose ? nullptr : find_field_by_title(text.text, length);
}

bool csv_check_preamble(const CsvTokenizer *tokenizer, const char *text, const CsvHeader *header,
                        const uint8_t *roles, size_t role_count) {
    for (int32_t line = 1; text < header->start; line++, text = find_next_line(text)) {
        LineCursor cursor = start_line(text, header->delimiter);
        const char *field = find_leading_field(cursor);
        if (is_data_row(cursor, roles, role_count)) {
            return csv_report_error(
                tokenizer, ERROR_AMBIGUOUS_INPUT, line,
                "there is what reads as a row of the table, but the header is on line %d. If it is "
                "data, move it below the header; if it is a note, remove it.",
                header->line);
        }
        if (field) {
            return csv_report_error(tokenizer, ERROR_AMBIGUOUS_INPUT, line,
                                    "the first cell is the name of the field %s, but lines above "
                                    "the header are skipped. If it is meant to set %s, move it to "
                                    "the query or the command line; if it is a note, remove it.",
                                    field, field);
        }
        if (mdp_should_stop(tokenizer->context, MAX_TITLE_BYTES)) {
            return errors_set_stopped(tokenizer->errors);
        }
    }
    return true;
}
