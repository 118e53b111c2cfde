/* The parser's state, and the productions of expressions that statements use. */
#pragma once

#include "core/program/syntax/ast.h"
#include "core/program/syntax/lexer.h"

typedef struct {
    Compilation *compilation;
    const Token *token; /* the next one */
    int32_t depth;
    SymbolArray *locals; /* of the function being parsed, or nullptr */
    bool calls_reward;
} Parser;

/* Whether the next token is the keyword or operator `text`. */
bool parser_is_at(const Parser *parser, const char *text);
/* The same, and if so moves past it. */
bool parser_accept(Parser *parser, const char *text);
void parser_expect(Parser *parser, const char *text);
[[noreturn]] void parser_fail_expected(const Parser *parser, const char *expected);
/* Counts a level against MAX_SYNTAX_DEPTH. The caller decrements `depth` afterwards. */
void parser_increase_depth(Parser *parser);

Expression *create_expression(Parser *parser, ExpressionKind kind, Location location);
/* A name, as an expression of `kind`. */
Expression *parse_name(Parser *parser, ExpressionKind kind);
Expression *parse_expression(Parser *parser);
/* One expression, or a tuple without parentheses. */
Expression *parse_expression_list(Parser *parser);
/* The target of a `for`, and the `in` after it. Its names are added to `locals`. */
Expression *parse_loop_target(Parser *parser, SymbolArray *locals);
/* Rejects what cannot be assigned to, and adds its names to `locals` unless that is nullptr. */
void bind_target(Parser *parser, const Expression *target, SymbolArray *locals);
/* Moves past an operator such as `+=`, if there is one. */
bool parse_update_operator(Parser *parser, Operator *operator);
