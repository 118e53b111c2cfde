/* Splits a program's text into tokens, by Python's lexical rules. */
#pragma once

#include "core/program/base/compilation.h"

typedef enum {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_INDENT,
    TOKEN_DEDENT,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_RESERVED, /* a keyword, an operator or a delimiter */
} TokenKind;

typedef struct {
    TokenKind kind;
    Symbol symbol;    /* of a name or a string */
    const char *text; /* of a reserved token or a name; otherwise a description */
    double number;
    Location location;
} Token;

/* The tokens, of which the last is TOKEN_END. Rejects the keywords and operators of Python that
 * the language lacks. With `is_expression`, line breaks and indentation are white space. */
const Token *tokenize(Compilation *compilation, const char *text, size_t length,
                      bool is_expression);
