#include "core/program/syntax/parser.h"

#include "core/program/syntax/expression_parser.h"

#include <string.h>

static void parse_statement(Parser *parser, Block *block);

static Statement *add_statement(Parser *parser, Block *block, StatementKind kind) {
    Statement *statement = ALLOCATE(parser->compilation, Statement, 1);
    *statement = (Statement){.kind = kind, .location = parser->token->location};
    APPEND(parser->compilation, block, statement);
    return statement;
}

static void expect_newline(Parser *parser) {
    if (parser->token->kind != TOKEN_NEWLINE) {
        parser_fail_expected(parser, "the end of the line");
    }
    parser->token++;
}

/* A type annotation has no effect. */
static bool skip_annotation(Parser *parser, const char *introducer) {
    return parser_accept(parser, introducer) && parse_expression(parser);
}

static void add_target(Parser *parser, Statement *statement) {
    bind_target(parser, statement->value, parser->locals);
    APPEND(parser->compilation, &statement->targets, statement->value);
    statement->value = parse_expression_list(parser);
}

static void parse_expression_or_assignment(Parser *parser, Block *block) {
    Statement *statement = add_statement(parser, block, STATEMENT_EXPRESSION);
    statement->value = parse_expression_list(parser);
    ExpressionKind kind = statement->value->kind;
    Location location = parser->token->location;
    Operator operator = OPERATOR_ADD;
    if ((kind == EXPRESSION_NAME || kind == EXPRESSION_INDEX) &&
        parse_update_operator(parser, &operator)) {
        statement->kind = STATEMENT_UPDATE;
        add_target(parser, statement);
        statement->value->operator = operator;
        statement->value->operator_location = location;
        return;
    }
    if (kind == EXPRESSION_NAME && skip_annotation(parser, ":") && !parser_is_at(parser, "=")) {
        parser_fail_expected(parser, "`=`");
    }
    while (parser_accept(parser, "=")) {
        statement->kind = STATEMENT_ASSIGN;
        add_target(parser, statement);
    }
}

static void parse_return(Parser *parser, Block *block) {
    Statement *statement = add_statement(parser, block, STATEMENT_RETURN);
    if (!parser->locals) {
        compilation_fail(parser->compilation, MDP_INVALID_PROGRAM, statement->location,
                         "`return` must be inside a function; terminate() ends the episode");
    }
    parser->token++;
    statement->value = parser->token->kind == TOKEN_NEWLINE || parser_is_at(parser, ";")
                           ? create_expression(parser, EXPRESSION_NONE, statement->location)
                           : parse_expression_list(parser);
}

static void parse_simple_statements(Parser *parser, Block *block) {
    do {
        if (parser_is_at(parser, "return")) {
            parse_return(parser, block);
        } else if (!parser_accept(parser, "pass")) {
            parse_expression_or_assignment(parser, block);
        }
    } while (parser_accept(parser, ";") && parser->token->kind != TOKEN_NEWLINE);
    expect_newline(parser);
}

/* A colon and the statements after it. */
static void parse_suite(Parser *parser, Block *block) {
    parser_expect(parser, ":");
    if (parser->token->kind != TOKEN_NEWLINE) {
        parse_simple_statements(parser, block);
        return;
    }
    if ((++parser->token)->kind != TOKEN_INDENT) {
        parser_fail_expected(parser, "an indented block");
    }
    parser_increase_depth(parser);
    for (parser->token++; parser->token->kind != TOKEN_DEDENT;) {
        parse_statement(parser, block);
    }
    parser->token++;
    parser->depth--;
}

/* An `elif` is an `if` that is the whole alternative of the one before. */
static void parse_if(Parser *parser, Block *block) {
    do {
        Statement *statement = add_statement(parser, block, STATEMENT_IF);
        parser->token++;
        statement->value = parse_expression(parser);
        parse_suite(parser, &statement->body);
        block = &statement->alternative;
    } while (parser_is_at(parser, "elif"));
    if (parser_accept(parser, "else")) {
        parse_suite(parser, block);
    }
}

static void parse_for(Parser *parser, Block *block) {
    Statement *statement = add_statement(parser, block, STATEMENT_FOR);
    parser->token++;
    APPEND(parser->compilation, &statement->targets, parse_loop_target(parser, parser->locals));
    statement->value = parse_expression_list(parser);
    parse_suite(parser, &statement->body);
}

static void parse_def(Parser *parser, Block *block) {
    Statement *statement = add_statement(parser, block, STATEMENT_DEF);
    parser->token++;
    statement->value = parse_name(parser, EXPRESSION_NAME);
    bind_target(parser, statement->value, parser->locals);
    parser_expect(parser, "(");
    for (bool has_more = true; has_more && !parser_is_at(parser, ")");) {
        Expression *parameter = parse_name(parser, EXPRESSION_KEYWORD);
        skip_annotation(parser, ":");
        if (parser_accept(parser, "=")) {
            APPEND(parser->compilation, &parameter->children, parse_expression(parser));
        }
        APPEND(parser->compilation, &statement->value->children, parameter);
        APPEND(parser->compilation, &statement->locals, parameter->symbol);
        has_more = parser_accept(parser, ",");
    }
    parser_expect(parser, ")");
    skip_annotation(parser, "->");
    SymbolArray *outer_locals = parser->locals;
    parser->locals = &statement->locals;
    parse_suite(parser, &statement->body);
    parser->locals = outer_locals;
}

static void parse_statement(Parser *parser, Block *block) {
    if (parser->token->kind == TOKEN_INDENT) {
        compilation_fail(parser->compilation, MDP_INVALID_PROGRAM, parser->token->location,
                         "this line is indented, but the one before opens no block");
    }
    if (parser_is_at(parser, "if")) {
        parse_if(parser, block);
    } else if (parser_is_at(parser, "for")) {
        parse_for(parser, block);
    } else if (parser_is_at(parser, "def")) {
        parse_def(parser, block);
    } else {
        parse_simple_statements(parser, block);
    }
}

/* Whether `value` is a call of `name`, or a list or a comprehension of such values. Marks the
 * calls. */
static bool mark_declarations(const Compilation *compilation, Expression *value, const char *name,
                              bool allows_lists) {
    if (value->kind == EXPRESSION_CALL) {
        const Expression *function = value->children.items[0];
        value->is_declaration |= function->kind == EXPRESSION_NAME &&
                                 strcmp(symbol_get_text(compilation, function->symbol), name) == 0;
        return value->is_declaration;
    }
    size_t item_count = value->kind == EXPRESSION_LIST
                            ? value->children.count
                            : value->kind == EXPRESSION_LIST_COMPREHENSION;
    bool is_declaration = allows_lists && item_count > 0;
    for (size_t i = 0; is_declaration && i < item_count; i++) {
        is_declaration = mark_declarations(compilation, value->children.items[i], name, true);
    }
    return is_declaration;
}

static DeclarationKind classify_declaration(const Compilation *compilation, Statement *statement) {
    if (statement->kind != STATEMENT_ASSIGN || statement->targets.count != 1 ||
        statement->targets.items[0]->kind != EXPRESSION_NAME) {
        return DECLARATION_NONE;
    }
    if (mark_declarations(compilation, statement->value, "parameter", false)) {
        return DECLARATION_PARAMETER;
    }
    if (mark_declarations(compilation, statement->value, "state", true)) {
        return DECLARATION_STATE;
    }
    return mark_declarations(compilation, statement->value, "decision", true) ? DECLARATION_DECISION
                                                                              : DECLARATION_NONE;
}

Module parse_module(Compilation *compilation, const char *text, size_t length) {
    Parser parser = {compilation, .token = tokenize(compilation, text, length, false)};
    Module module = {};
    while (parser.token->kind != TOKEN_END) {
        parse_statement(&parser, &module.statements);
    }
    for (size_t i = 0; i < module.statements.count; i++) {
        Statement *statement = module.statements.items[i];
        statement->declaration = classify_declaration(compilation, statement);
    }
    module.calls_reward = parser.calls_reward;
    return module;
}

const Expression *parse_rule(Compilation *compilation, const char *text) {
    Parser parser = {compilation, .token = tokenize(compilation, text, strlen(text), true)};
    const Expression *expression = parse_expression_list(&parser);
    expect_newline(&parser);
    return expression;
}
