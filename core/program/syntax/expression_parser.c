#include "core/program/syntax/expression_parser.h"

#include "core/program/base/limits.h"

#include <stdcountof.h>
#include <string.h>

/* From the loosest binding to the tightest. */
typedef enum {
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_SIGN,
    PRECEDENCE_POWER,
} Precedence;

static const struct {
    const char *text, *update_text;
    Operator operator;
    Precedence precedence;
} BINARY_OPERATORS[] = {
    {"or", "", OPERATOR_OR, PRECEDENCE_OR},
    {"and", "", OPERATOR_AND, PRECEDENCE_AND},
    {"<", "", OPERATOR_LESS, PRECEDENCE_COMPARISON},
    {"<=", "", OPERATOR_LESS_EQUAL, PRECEDENCE_COMPARISON},
    {">", "", OPERATOR_GREATER, PRECEDENCE_COMPARISON},
    {">=", "", OPERATOR_GREATER_EQUAL, PRECEDENCE_COMPARISON},
    {"==", "", OPERATOR_EQUAL, PRECEDENCE_COMPARISON},
    {"!=", "", OPERATOR_NOT_EQUAL, PRECEDENCE_COMPARISON},
    {"is", "", OPERATOR_EQUAL, PRECEDENCE_COMPARISON},
    {"in", "", OPERATOR_IN, PRECEDENCE_COMPARISON},
    {"not", "", OPERATOR_NOT_IN, PRECEDENCE_COMPARISON},
    {"+", "+=", OPERATOR_ADD, PRECEDENCE_SUM},
    {"-", "-=", OPERATOR_SUBTRACT, PRECEDENCE_SUM},
    {"*", "*=", OPERATOR_MULTIPLY, PRECEDENCE_PRODUCT},
    {"/", "/=", OPERATOR_DIVIDE, PRECEDENCE_PRODUCT},
    {"//", "//=", OPERATOR_FLOOR_DIVIDE, PRECEDENCE_PRODUCT},
    {"%", "%=", OPERATOR_MODULO, PRECEDENCE_PRODUCT},
    {"**", "**=", OPERATOR_POWER, PRECEDENCE_POWER},
};

static Expression *parse_operation(Parser *parser, Precedence precedence);

bool parser_is_at(const Parser *parser, const char *text) {
    const Token *token = parser->token;
    return token->kind == TOKEN_RESERVED && *token->text == *text && strcmp(token->text, text) == 0;
}

bool parser_accept(Parser *parser, const char *text) {
    bool is_present = parser_is_at(parser, text);
    parser->token += is_present;
    return is_present;
}

void parser_fail_expected(const Parser *parser, const char *expected) {
    const Token *token = parser->token;
    const char *quote = token->kind == TOKEN_RESERVED || token->kind == TOKEN_NAME ? "`" : "";
    compilation_fail(parser->compilation, MDP_INVALID_PROGRAM, token->location,
                     "expected %s, but found %s%s%s%s", expected, quote, token->text, quote,
                     parser_is_at(parser, "=") ? "; write == to compare" : "");
}

void parser_expect(Parser *parser, const char *text) {
    if (!parser_accept(parser, text)) {
        parser_fail_expected(parser, compilation_format(parser->compilation, "`%s`", text));
    }
}

void parser_increase_depth(Parser *parser) {
    parser->compilation->location = parser->token->location;
    compilation_count_steps(parser->compilation, 1);
    compilation_check_limit(parser->compilation, ++parser->depth, MAX_SYNTAX_DEPTH,
                            "levels of nesting");
}

Expression *create_expression(Parser *parser, ExpressionKind kind, Location location) {
    Expression *expression = ALLOCATE(parser->compilation, Expression, 1);
    *expression = (Expression){.kind = kind, .location = location};
    return expression;
}

static void add_child(Parser *parser, Expression *parent, Expression *child) {
    APPEND(parser->compilation, &parent->children, child);
}

static Expression *create_parent(Parser *parser, ExpressionKind kind, Expression *child) {
    Expression *parent = create_expression(parser, kind, child->location);
    add_child(parser, parent, child);
    return parent;
}

Expression *parse_name(Parser *parser, ExpressionKind kind) {
    if (parser->token->kind != TOKEN_NAME) {
        parser_fail_expected(parser, "a name");
    }
    Expression *name = create_expression(parser, kind, parser->token->location);
    name->symbol = parser->token++->symbol;
    return name;
}

void bind_target(Parser *parser, const Expression *target, SymbolArray *locals) {
    if (target->kind == EXPRESSION_TUPLE || target->kind == EXPRESSION_LIST) {
        for (size_t i = 0; i < target->children.count; i++) {
            bind_target(parser, target->children.items[i], locals);
        }
    } else if (target->kind != EXPRESSION_NAME && target->kind != EXPRESSION_INDEX) {
        compilation_fail(parser->compilation, MDP_INVALID_PROGRAM, target->location,
                         "only a name, a list's element or a tuple of them can be assigned to");
    } else if (target->kind == EXPRESSION_NAME && locals) {
        APPEND(parser->compilation, locals, target->symbol);
    }
}

static bool is_at_list_end(const Parser *parser) {
    return parser->token->kind == TOKEN_NEWLINE || parser_is_at(parser, "in") ||
           (parser->token->kind == TOKEN_RESERVED && strchr(")]}=:;", *parser->token->text));
}

/* Parses the items that follow the first one in `list`. */
static Expression *parse_further_items(Parser *parser, Expression *list, bool is_target) {
    while (parser_accept(parser, ",") && !is_at_list_end(parser)) {
        add_child(parser, list,
                  is_target ? parse_operation(parser, PRECEDENCE_SUM) : parse_expression(parser));
    }
    return list;
}

static Expression *parse_optional_tuple(Parser *parser, Expression *first, bool is_target) {
    if (!parser_is_at(parser, ",")) {
        return first;
    }
    return parse_further_items(parser, create_parent(parser, EXPRESSION_TUPLE, first), is_target);
}

Expression *parse_expression_list(Parser *parser) {
    return parse_optional_tuple(parser, parse_expression(parser), false);
}

Expression *parse_loop_target(Parser *parser, SymbolArray *locals) {
    Expression *target =
        parse_optional_tuple(parser, parse_operation(parser, PRECEDENCE_SUM), true);
    bind_target(parser, target, locals);
    parser_expect(parser, "in");
    return target;
}

static Expression *parse_comprehension(Parser *parser, ExpressionKind kind, Expression *item) {
    Expression *comprehension = create_parent(parser, kind, item);
    int32_t depth = parser->depth;
    while (parser_is_at(parser, "for") || parser_is_at(parser, "if")) {
        parser_increase_depth(parser);
        if (parser_accept(parser, "if")) {
            add_child(parser, comprehension, parse_operation(parser, PRECEDENCE_OR));
            continue;
        }
        parser->token++;
        Expression *clause = create_parent(parser, EXPRESSION_FOR_CLAUSE,
                                           parse_loop_target(parser, &comprehension->locals));
        add_child(parser, clause, parse_operation(parser, PRECEDENCE_OR));
        add_child(parser, comprehension, clause);
    }
    parser->depth = depth;
    return comprehension;
}

/* What follows an opening parenthesis or square bracket. */
static Expression *parse_display(Parser *parser, bool is_list, Location location) {
    ExpressionKind kind = is_list ? EXPRESSION_LIST : EXPRESSION_TUPLE;
    const char *closing = is_list ? "]" : ")";
    if (parser_accept(parser, closing)) {
        return create_expression(parser, kind, location);
    }
    Expression *result = parse_expression(parser);
    if (parser_is_at(parser, "for")) {
        kind = is_list ? EXPRESSION_LIST_COMPREHENSION : EXPRESSION_GENERATOR;
        result = parse_comprehension(parser, kind, result);
        result->location = location;
    } else if (is_list || parser_is_at(parser, ",")) {
        result = parse_further_items(parser, create_parent(parser, kind, result), false);
        result->location = location;
    }
    parser_expect(parser, closing);
    return result;
}

static Expression *parse_dict(Parser *parser, Location location) {
    Expression *dict = create_expression(parser, EXPRESSION_DICT, location);
    for (bool has_more = true; has_more && !parser_is_at(parser, "}");) {
        add_child(parser, dict, parse_expression(parser));
        if (!parser_accept(parser, ":")) {
            compilation_fail(parser->compilation, MDP_INVALID_PROGRAM, location,
                             "sets are not part of the language; write a list");
        }
        add_child(parser, dict, parse_expression(parser));
        has_more = parser_accept(parser, ",");
        if (!has_more && dict->children.count == 2 && parser_is_at(parser, "for")) {
            dict->kind = EXPRESSION_TUPLE;
            dict = parse_comprehension(parser, EXPRESSION_DICT_COMPREHENSION, dict);
        }
    }
    parser_expect(parser, "}");
    return dict;
}

static Expression *parse_atom(Parser *parser) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_NAME) {
        return parse_name(parser, EXPRESSION_NAME);
    }
    if (parser_accept(parser, "(") || parser_accept(parser, "[")) {
        return parse_display(parser, *token->text == '[', token->location);
    }
    if (parser_accept(parser, "{")) {
        return parse_dict(parser, token->location);
    }
    Expression *literal = create_expression(parser, EXPRESSION_NONE, token->location);
    if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING) {
        literal->kind = token->kind == TOKEN_NUMBER ? EXPRESSION_NUMBER : EXPRESSION_STRING;
        literal->number = token->number;
        literal->symbol = parser->token++->symbol;
    } else if (parser_accept(parser, "True") || parser_accept(parser, "False")) {
        literal->kind = EXPRESSION_BOOLEAN;
        literal->number = *token->text == 'T';
    } else if (parser_is_at(parser, "*") || parser_is_at(parser, "**")) {
        compilation_fail(parser->compilation, MDP_INVALID_PROGRAM, token->location,
                         "unpacking with `%s` is not part of the language; use + and slices",
                         token->text);
    } else if (!parser_accept(parser, "None")) {
        parser_fail_expected(parser, "an expression");
    }
    return literal;
}

static Expression *parse_argument(Parser *parser) {
    const Token *next = parser->token + 1;
    if (parser->token->kind == TOKEN_NAME && next->kind == TOKEN_RESERVED &&
        strcmp(next->text, "=") == 0) {
        Expression *keyword = parse_name(parser, EXPRESSION_KEYWORD);
        parser->token++;
        add_child(parser, keyword, parse_expression(parser));
        return keyword;
    }
    Expression *value = parse_expression(parser);
    return parser_is_at(parser, "for") ? parse_comprehension(parser, EXPRESSION_GENERATOR, value)
                                       : value;
}

static Expression *parse_call(Parser *parser, Expression *function) {
    Expression *call = create_parent(parser, EXPRESSION_CALL, function);
    for (bool has_more = true; has_more && !parser_is_at(parser, ")");) {
        add_child(parser, call, parse_argument(parser));
        has_more = parser_accept(parser, ",");
    }
    parser_expect(parser, ")");
    if (function->kind == EXPRESSION_NAME) {
        const char *name = symbol_get_text(parser->compilation, function->symbol);
        parser->calls_reward |= strcmp(name, "reward") == 0 || strcmp(name, "reward_rate") == 0 ||
                                strcmp(name, "terminal_reward") == 0;
    }
    return call;
}

static Expression *parse_slice_bound(Parser *parser) {
    return is_at_list_end(parser)
               ? create_expression(parser, EXPRESSION_NONE, parser->token->location)
               : parse_expression(parser);
}

static Expression *parse_subscript(Parser *parser, Expression *container) {
    Expression *subscript = create_parent(parser, EXPRESSION_INDEX, container);
    add_child(parser, subscript,
              parser_is_at(parser, ":") ? parse_slice_bound(parser)
                                        : parse_expression_list(parser));
    if (parser_accept(parser, ":")) {
        subscript->kind = EXPRESSION_SLICE;
        add_child(parser, subscript, parse_slice_bound(parser));
        if (!parser_is_at(parser, "]")) {
            parser_expect(parser, ":");
        }
        add_child(parser, subscript, parse_slice_bound(parser));
    }
    parser_expect(parser, "]");
    return subscript;
}

static Expression *parse_primary(Parser *parser) {
    Expression *result = parse_atom(parser);
    int32_t depth = parser->depth;
    while (parser_is_at(parser, "(") || parser_is_at(parser, "[")) {
        bool is_call = *parser->token++->text == '(';
        result = is_call ? parse_call(parser, result) : parse_subscript(parser, result);
        parser_increase_depth(parser);
    }
    parser->depth = depth;
    if (parser_is_at(parser, ".")) {
        compilation_fail(parser->compilation, MDP_INVALID_PROGRAM, parser->token->location,
                         "attributes and methods are not part of the language; write sqrt(x) for "
                         "math.sqrt(x), items += [x] for items.append(x), and d[key] for a dict's "
                         "value");
    }
    return result;
}

bool parse_update_operator(Parser *parser, Operator *operator) {
    for (size_t i = 0; i < countof(BINARY_OPERATORS); i++) {
        if (parser_accept(parser, BINARY_OPERATORS[i].update_text)) {
            *operator = BINARY_OPERATORS[i].operator;
            return true;
        }
    }
    return false;
}

/* `is` is accepted only before None, where it means equality. */
static bool parse_binary_operator(Parser *parser, Precedence precedence, Operator *operator) {
    for (size_t i = 0; i < countof(BINARY_OPERATORS); i++) {
        const char *text = BINARY_OPERATORS[i].text;
        if (BINARY_OPERATORS[i].precedence != precedence || !parser_accept(parser, text)) {
            continue;
        }
        *operator = BINARY_OPERATORS[i].operator;
        if (*operator == OPERATOR_NOT_IN) {
            parser_expect(parser, "in");
        } else if (strcmp(text, "is") == 0) {
            *operator = parser_accept(parser, "not") ? OPERATOR_NOT_EQUAL : OPERATOR_EQUAL;
            if (!parser_is_at(parser, "None")) {
                parser_fail_expected(parser, "None after `is`, or else ==");
            }
        }
        return true;
    }
    return false;
}

static Expression *parse_nested_operation(Parser *parser, Precedence precedence) {
    parser_increase_depth(parser);
    Expression *operand = parse_operation(parser, precedence);
    parser->depth--;
    return operand;
}

static void add_operand(Parser *parser, Expression *chain, Operator operator, Location location,
                        Expression *operand) {
    operand->operator = operator;
    operand->operator_location = location;
    add_child(parser, chain, operand);
}

static Expression *parse_prefix_operation(Parser *parser, Precedence precedence) {
    Location location = parser->token->location;
    if (precedence == PRECEDENCE_NOT && parser_accept(parser, "not")) {
        Expression *negation = create_expression(parser, EXPRESSION_NOT, location);
        add_child(parser, negation, parse_nested_operation(parser, precedence));
        return negation;
    }
    Operator sign = OPERATOR_ADD;
    if (precedence == PRECEDENCE_SIGN && parse_binary_operator(parser, PRECEDENCE_SUM, &sign)) {
        Expression *zero = create_expression(parser, EXPRESSION_NUMBER, location);
        Expression *chain = create_parent(parser, EXPRESSION_ARITHMETIC, zero);
        add_operand(parser, chain, sign, location, parse_nested_operation(parser, precedence));
        return chain;
    }
    return parse_operation(parser, precedence + 1);
}

static ExpressionKind get_chain_kind(Precedence precedence) {
    if (precedence == PRECEDENCE_COMPARISON) {
        return EXPRESSION_COMPARISON;
    }
    return precedence < PRECEDENCE_NOT ? EXPRESSION_LOGICAL : EXPRESSION_ARITHMETIC;
}

/* Operators of one precedence make one node, so that a long sum does not make a deep tree. */
static Expression *parse_operation(Parser *parser, Precedence precedence) {
    if (precedence == PRECEDENCE_NOT || precedence == PRECEDENCE_SIGN) {
        return parse_prefix_operation(parser, precedence);
    }
    bool is_power = precedence == PRECEDENCE_POWER;
    Expression *first = is_power ? parse_primary(parser) : parse_operation(parser, precedence + 1);
    Expression *chain = nullptr;
    Operator operator = OPERATOR_ADD;
    for (Location location = parser->token->location;
         parse_binary_operator(parser, precedence, &operator); location = parser->token->location) {
        chain = chain ? chain : create_parent(parser, get_chain_kind(precedence), first);
        add_operand(parser, chain, operator, location,
                    is_power ? parse_nested_operation(parser, PRECEDENCE_SIGN)
                             : parse_operation(parser, precedence + 1));
    }
    return chain ? chain : first;
}

Expression *parse_expression(Parser *parser) {
    parser_increase_depth(parser);
    Expression *result = parse_operation(parser, PRECEDENCE_OR);
    if (parser_accept(parser, "if")) {
        result = create_parent(parser, EXPRESSION_CONDITIONAL, result);
        add_child(parser, result, parse_operation(parser, PRECEDENCE_OR));
        parser_expect(parser, "else");
        add_child(parser, result, parse_expression(parser));
    }
    parser->depth--;
    return result;
}
