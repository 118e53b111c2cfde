/* A cursor over UTF-8 text, and the scanning of literals. */
#pragma once

#include "core/program/base/compilation.h"

typedef struct {
    Compilation *compilation;
    const char *cursor, *end;
    Location location; /* of the cursor */
} Scanner;

/* The byte at `offset` from the cursor, or 0 past the end. */
static inline char scanner_peek(const Scanner *scanner, size_t offset) {
    return offset < (size_t)(scanner->end - scanner->cursor) ? scanner->cursor[offset] : (char)0;
}

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static inline bool is_line_break(char character) {
    return character == '\n' || character == '\r';
}

/* The code point at the cursor, or 0 at the end. Rejects NUL and malformed UTF-8. */
uint32_t scanner_peek_code_point(const Scanner *scanner);
/* Moves past one code point or line break, unless the cursor is at the end. */
void scanner_advance(Scanner *scanner);
double scan_number(Scanner *scanner);
/* The cursor is at the opening quote. */
Symbol scan_string(Scanner *scanner, bool is_raw);
