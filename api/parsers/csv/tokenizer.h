/* Splits CSV text into rows and cells with libcsv, and tracks line numbers. */
#pragma once

#include "api/base/error_list.h"

typedef struct CsvTokenizer CsvTokenizer;

struct CsvTokenizer {
    const mdp_context *context;
    ErrorList *errors;
    const char *pointer; /* of the field that holds the text; nullptr for a request body */
    char delimiter;
    bool is_lenient; /* accept stray quotes, as release 1.0 did */
    /* The callbacks stop the tokenizer by adding an error. `text` is trimmed and NUL-terminated. */
    void *user;
    void (*handle_cell)(void *user, const char *text, size_t length);
    void (*handle_row)(void *user); /* also called for an empty row */
    /* An optional fast path, which replaces both callbacks for the row at `start`. Returns the
     * start of the next line, or nullptr to have libcsv read the row. */
    const char *(*read_plain_row)(void *user, const char *start, const char *end);
    int32_t line; /* where the current cell starts; initialize to that of the text */
    /* Set by the tokenizer. */
    int32_t row_line;
    size_t cell_index;
    double fraction_read;
    bool has_quotes, is_after_return, is_between_rows;
};

/* Tokenizes [start, end), where *end is NUL. Returns false if there is an error. */
bool csv_tokenize(CsvTokenizer *tokenizer, const char *start, const char *end);
/* Adds an error whose detail is "On line N, " and the formatted text. Returns false. */
[[gnu::format(printf, 4, 5)]]
bool csv_report_error(const CsvTokenizer *tokenizer, ErrorCode code, int32_t line,
                      const char *format, ...);
