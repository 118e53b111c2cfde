/* The values of the partial evaluator. Structure is known at compile time; scalars need not be. */
#pragma once

#include "core/program/ir/ir.h"
#include "core/program/syntax/ast.h"

/* Bits, so that a set of kinds is a mask. */
typedef enum {
    VALUE_UNDEFINED = 0,
    VALUE_SCALAR = 1 << 0,
    VALUE_LIST = 1 << 1,
    VALUE_TUPLE = 1 << 2,
    VALUE_RANGE = 1 << 3,
    VALUE_DICT = 1 << 4,
    VALUE_ITERATOR = 1 << 5,
    VALUE_GENERATOR = 1 << 6,
    VALUE_FUNCTION = 1 << 7,
    VALUE_BUILTIN = 1 << 8,
    VALUE_UNION = 1 << 9,   /* one of several values, chosen at run time */
    VALUE_UNUSED = 1 << 10, /* is never read, so it merges with anything */
} ValueKind;

constexpr unsigned SEQUENCE_KINDS = VALUE_LIST | VALUE_TUPLE | VALUE_RANGE;
constexpr unsigned ITERABLE_KINDS = SEQUENCE_KINDS | VALUE_DICT | VALUE_ITERATOR;

/* The types that a scalar may have at run time. */
enum { TYPE_NUMBER = 1, TYPE_BOOLEAN = 2, TYPE_STRING = 4, TYPE_NONE = 8 };
constexpr unsigned SYMBOL_TYPES = TYPE_STRING | TYPE_NONE;

/* Identifies one arm of a branch whose condition is known only at run time; 0 is the top level. */
typedef int32_t ArmId;

typedef struct Value {
    ValueKind kind;
    unsigned types;
    union {
        Operand scalar;
        const void *object; /* any of the following */
        struct List *list;  /* or a tuple */
        const struct Range *range;
        const struct Dict *dict;
        struct Iterator *iterator;
        const struct Closure *closure; /* a function or a generator */
        const struct Builtin *builtin;
        const struct Union *choice;
    };
} Value;

typedef struct List {
    Value *items;
    size_t count, capacity;
    ArmId owner; /* the arm that created it */
} List;

typedef struct Range {
    Operand start, step, count;
} Range;

typedef struct Dict {
    List keys, values; /* keys are constant and distinct */
} Dict;

/* zip, enumerate or reversed. As in Python, it reads its sources only as it is consumed. */
typedef struct Iterator {
    const Value *sources;
    size_t source_count;
    bool is_reversed, is_consumed;
} Iterator;

/* Alternatives are distinct, none is a union, and at most one is a scalar. */
typedef struct Union {
    Operand selector;
    const Value *alternatives;
    int32_t count;
} Union;

typedef struct Scope {
    struct Scope *parent; /* nullptr if that is the global scope */
    const SymbolArray *names;
    Value *values;
    ArmId owner;
} Scope;

typedef struct Closure {
    Scope *scope;
    const Statement *definition; /* of a function */
    const Value *defaults;       /* [parameters] undefined where there is none */
    const Expression *generator;
} Closure;

static inline Value make_scalar(Operand scalar, unsigned types) {
    return (Value){VALUE_SCALAR, types, .scalar = scalar};
}

static inline Value make_number(Operand scalar) {
    return make_scalar(scalar, TYPE_NUMBER);
}

static inline Value make_boolean(Operand scalar) {
    return make_scalar(scalar, TYPE_BOOLEAN);
}

static inline Value make_string(Symbol symbol) {
    return make_scalar(make_constant(encode_symbol(symbol)), TYPE_STRING);
}

static inline Value make_none() {
    return make_scalar(make_constant(NONE_CODE), TYPE_NONE);
}
