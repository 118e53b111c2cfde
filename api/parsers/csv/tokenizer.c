#include "api/parsers/csv/tokenizer.h"

#include "api/base/text.h"

#include <csv.h>

constexpr ptrdiff_t BYTES_BETWEEN_POLLS = 1 << 16;
constexpr size_t MAX_CELL_BYTES = 1 << 16; /* approximate */
constexpr size_t LIBCSV_CHUNK_BYTES = 1 << 11;
constexpr size_t LIBCSV_BLOCK_BYTES = 1 << 10;
constexpr int32_t MAX_LINE = INT32_MAX / 2;

bool csv_report_error(const CsvTokenizer *tokenizer, ErrorCode code, int32_t line,
                      const char *format, ...) {
    Buffer detail = {.context = &UNBUDGETED_CONTEXT};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&detail, format, arguments);
    va_end(arguments);
    const char *pointer = tokenizer->pointer;
    ErrorLocation location = {
        .pointer = pointer,
        .line = line,
        .column = code == ERROR_MALFORMED_BODY ? (int64_t)tokenizer->cell_index + 1 : 0};
    errors_add(tokenizer->errors, code, location, "On line %d%s%s, %s", line, pointer ? " of " : "",
               pointer ? pointer : "", detail.failed ? "" : detail.data);
    buffer_free(&detail);
    return false;
}

static void forward_cell(void *bytes, size_t length, void *argument) {
    CsvTokenizer *tokenizer = argument;
    const char *text = length > 0 ? bytes : "";
    if (errors_has_any(tokenizer->errors)) {
        return;
    }
    tokenizer->handle_cell(tokenizer->user, text, length);
    tokenizer->cell_index++;
    for (const char *end = text; tokenizer->has_quotes && (end = strchr(end, '\n')); end++) {
        tokenizer->line += tokenizer->line < MAX_LINE;
    }
}

static void advance_line(CsvTokenizer *tokenizer) {
    tokenizer->line += tokenizer->line < MAX_LINE;
    tokenizer->row_line = tokenizer->line;
}

/* libcsv reports CRLF as two row terminators. */
static void forward_row(int terminator, void *argument) {
    CsvTokenizer *tokenizer = argument;
    bool ends_crlf = tokenizer->is_after_return && terminator == '\n' && tokenizer->cell_index == 0;
    if (!ends_crlf && !errors_has_any(tokenizer->errors)) {
        tokenizer->handle_row(tokenizer->user);
        advance_line(tokenizer);
    }
    tokenizer->is_after_return = terminator == '\r';
    tokenizer->cell_index = 0;
    tokenizer->is_between_rows = true;
}

static void report_unterminated_cell(const CsvTokenizer *tokenizer) {
    csv_report_error(tokenizer, ERROR_MALFORMED_BODY, tokenizer->line,
                     "cell %zu does not end. Check for an opening quote that has no closing one.",
                     tokenizer->cell_index + 1);
}

static bool parse_bytes(CsvTokenizer *tokenizer, struct csv_parser *parser, const char *start,
                        size_t length) {
    if (csv_parse(parser, start, length, forward_cell, forward_row, tokenizer) == length) {
        return true;
    }
    if (csv_error(parser) != CSV_EPARSE) {
        return errors_set_out_of_memory(tokenizer->errors);
    }
    return !errors_has_any(tokenizer->errors) &&
           csv_report_error(tokenizer, ERROR_MALFORMED_BODY, tokenizer->line,
                            "cell %zu has a stray or unclosed quote. Enclose the whole cell in "
                            "quotes, and double each quote inside it, as in \"12\"\" pipe\".",
                            tokenizer->cell_index + 1);
}

/* Reads plain rows until the next poll, or else a few lines through libcsv. */
static const char *read_chunk(CsvTokenizer *tokenizer, struct csv_parser *parser, const char *start,
                              const char *end) {
    const char *at = start;
    if (tokenizer->read_plain_row && tokenizer->is_between_rows && at[-1] == '\n') {
        for (const char *next; at - start < BYTES_BETWEEN_POLLS &&
                               (next = tokenizer->read_plain_row(tokenizer->user, at, end));
             at = next) {
            advance_line(tokenizer);
        }
    }
    if (at > start || errors_has_any(tokenizer->errors)) {
        return at;
    }
    size_t length = min_size((size_t)(end - at), LIBCSV_CHUNK_BYTES);
    const char *line_end =
        tokenizer->read_plain_row ? memrchr(at, '\n', length) : memchr(at, '\n', length);
    length = line_end ? (size_t)(line_end + 1 - at) : length;
    /* The last byte is parsed separately, to detect whether it ends a row or is inside quotes. */
    bool valid = parse_bytes(tokenizer, parser, at, length - 1);
    tokenizer->is_between_rows = false;
    if (valid && parse_bytes(tokenizer, parser, at + length - 1, 1) &&
        csv_get_buffer_size(parser) > MAX_CELL_BYTES) {
        report_unterminated_cell(tokenizer);
    }
    return at + length;
}

bool csv_tokenize(CsvTokenizer *tokenizer, const char *start, const char *end) {
    constexpr unsigned char STRICT = CSV_STRICT | CSV_STRICT_FINI;
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | CSV_APPEND_NULL | (tokenizer->is_lenient ? 0 : STRICT));
    csv_set_delim(&parser, (unsigned char)tokenizer->delimiter);
    csv_set_blk_size(&parser, LIBCSV_BLOCK_BYTES);
    tokenizer->row_line = tokenizer->line;
    tokenizer->has_quotes = memchr(start, '"', (size_t)(end - start)) != nullptr;
    for (const char *at = start; at < end && !errors_has_any(tokenizer->errors);) {
        const char *previous = at;
        at = read_chunk(tokenizer, &parser, at, end);
        tokenizer->fraction_read = (double)(at - start) / (double)(end - start);
        if (mdp_should_stop(tokenizer->context, (size_t)(at - previous) / sizeof(double))) {
            errors_set_stopped(tokenizer->errors);
        }
    }
    csv_set_opts(&parser, (unsigned char)(csv_get_opts(&parser) | STRICT));
    if (!errors_has_any(tokenizer->errors) &&
        csv_fini(&parser, forward_cell, forward_row, tokenizer) != 0) {
        report_unterminated_cell(tokenizer);
    }
    csv_free(&parser);
    return !errors_has_any(tokenizer->errors);
}
