/* A JSON tokenizer. It also accepts Python's NaN, Infinity and -Infinity. */
#pragma once

#include "api/base/error_list.h"
#include "api/base/text.h"

#include <jansson.h>

typedef struct {
    const mdp_context *context;
    ErrorList *errors;       /* nullptr to suppress errors */
    const char *start, *end; /* *end is NUL */
    const char *at;
    const char *polled; /* the offset of the last cancellation poll */
    int depth, max_depth;
    bool failed;            /* a syntax error, an exceeded limit or cancellation */
    size_t value_count;     /* values seen by scanner_skip_value */
    bool has_duplicate_key; /* set by scanner_read_value */
    Buffer decoded;         /* the last string that had escapes */
} Scanner;

typedef enum {
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_BOOLEAN,
    TOKEN_NULL,
    TOKEN_ARRAY,
    TOKEN_OBJECT,
} TokenKind;

typedef struct {
    TokenKind kind;
    double number;    /* 1 or 0 for a boolean */
    const char *text; /* valid until the next string is read */
    size_t length;
} Token;

Scanner scanner_start(const mdp_context *context, const char *text, size_t length, int max_depth,
                      ErrorList *errors);
void scanner_free(Scanner *scanner);

/* Skips whitespace and returns the next byte. */
static inline char scanner_peek(Scanner *scanner) {
    scanner->at = skip_whitespace(scanner->at);
    return *scanner->at;
}

/* These set `failed` and return false. A syntax error replaces any earlier errors. */
bool scanner_report_syntax_error(Scanner *scanner, const char *expected);
bool scanner_set_out_of_memory(Scanner *scanner);
/* Sets `failed` and returns false if the request is cancelled. */
bool scanner_poll(Scanner *scanner, size_t work);

/* Reads a scalar. At an array or an object, sets only the kind and does not advance. */
bool scanner_read_token(Scanner *scanner, Token *token);
/* Like scanner_read_token, but accepts [x] for x. */
bool scanner_read_unwrapped_token(Scanner *scanner, Token *token);

/* Iterators over the next array or object: call with index 0, 1, 2... and read one value after each
 * call. They return false at the end, and on failure, which sets `failed`. */
bool scanner_next_element(Scanner *scanner, size_t index);
bool scanner_next_member(Scanner *scanner, size_t index, Token *key);

/* Validates the next value and advances past it. */
bool scanner_skip_value(Scanner *scanner);
/* Builds the next value, or returns nullptr. NaN and the infinities become strings. */
json_t *scanner_read_value(Scanner *scanner);
/* Checks that only whitespace remains. */
bool scanner_finish(Scanner *scanner);

bool token_equals_string(const Token *token, const char *word);
