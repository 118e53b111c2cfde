/* The abstract syntax tree. */
#pragma once

#include "core/program/base/compilation.h"

typedef enum {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_MODULO,
    OPERATOR_POWER,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_IN,
    OPERATOR_NOT_IN,
    OPERATOR_AND,
    OPERATOR_OR,
} Operator;

/* Beside each kind are its children. */
typedef enum {
    EXPRESSION_NUMBER,
    EXPRESSION_BOOLEAN,
    EXPRESSION_STRING,
    EXPRESSION_NONE,
    EXPRESSION_NAME,
    EXPRESSION_LIST,        /* the items */
    EXPRESSION_TUPLE,       /* the items */
    EXPRESSION_DICT,        /* a key, its value, and so on */
    EXPRESSION_NOT,         /* the operand */
    EXPRESSION_ARITHMETIC,  /* the operands, applied from the left; -x is 0 - x */
    EXPRESSION_COMPARISON,  /* the operands of a chain */
    EXPRESSION_LOGICAL,     /* the operands of `and`, or of `or` */
    EXPRESSION_CONDITIONAL, /* the value if true, the condition, the value if false */
    EXPRESSION_CALL,        /* the function, then the arguments */
    EXPRESSION_KEYWORD,     /* as an argument, its value; as a parameter, its default if any */
    EXPRESSION_INDEX,       /* the container, the index */
    EXPRESSION_SLICE,       /* the sequence, start, stop, step; None where omitted */
    EXPRESSION_LIST_COMPREHENSION, /* the item, then the clauses */
    EXPRESSION_DICT_COMPREHENSION, /* a tuple of key and value, then the clauses */
    EXPRESSION_GENERATOR,          /* the item, then the clauses */
    EXPRESSION_FOR_CLAUSE,         /* the target, the iterable; any other clause is a condition */
} ExpressionKind;

typedef ARRAY_OF(Symbol) SymbolArray;

typedef struct Expression {
    ExpressionKind kind;
    Symbol symbol; /* of a string, a name or a keyword */
    double number;
    Location location;
    /* In an operand after the first: the operator before it. */
    Operator operator;
    Location operator_location;
    ARRAY_OF(struct Expression *) children;
    SymbolArray locals;  /* of a comprehension */
    bool is_declaration; /* a call that may declare a parameter, a state variable or a decision */
} Expression;

typedef enum {
    STATEMENT_EXPRESSION, /* value */
    STATEMENT_ASSIGN,     /* targets = value */
    STATEMENT_UPDATE,     /* targets[0] operator= value, with the operator in the value */
    STATEMENT_IF,         /* if value: body, else: alternative */
    STATEMENT_FOR,        /* for targets[0] in value: body */
    STATEMENT_DEF,        /* def value(its children, which are keywords): body */
    STATEMENT_RETURN,     /* value */
} StatementKind;

typedef enum {
    DECLARATION_NONE,
    DECLARATION_PARAMETER,
    DECLARATION_STATE,
    DECLARATION_DECISION,
} DeclarationKind;

typedef ARRAY_OF(struct Statement *) Block;

typedef struct Statement {
    StatementKind kind;
    DeclarationKind declaration; /* of a top-level assignment to one name */
    Location location;
    ARRAY_OF(Expression *) targets;
    Expression *value;
    Block body, alternative;
    SymbolArray locals; /* of a function: its parameters, then the names that it assigns */
} Statement;

typedef struct {
    Block statements;
    bool calls_reward; /* the text calls reward, reward_rate or terminal_reward */
} Module;
