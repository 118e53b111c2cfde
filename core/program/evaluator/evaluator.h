/* The partial evaluator's state, and the interfaces between its files.
 *
 * It executes the program once. Whatever follows from parameters is computed, and the rest is added
 * to the graph. Both arms of a run-time branch are executed, and their stores merged. */
#pragma once

#include "core/program/evaluator/value.h"

typedef struct Frame {
    const struct Frame *caller;
    const Statement *definition;
    Value result;
    Value is_running; /* false once it has returned */
    ArmId owner;
} Frame;

/* A store that a branch has to undo and merge. */
typedef struct {
    Value *slot;
    ArmId owner;
    Value original, if_true, if_false;
} TrailEntry;

/* What an arm changes while it runs, and what is restored when it ends or is abandoned. */
typedef struct {
    ArmId arm;
    Operand guard; /* the condition under which the arm runs */
    jmp_buf *exit_target;
    Scope *scope;
    Frame *frame;
    int32_t depth;
    int32_t block_depth; /* of `if`, `for` and function bodies */
} Position;

/* A name that parameter(), state() or decision() declared. */
typedef struct {
    DeclarationKind kind;
    const Expression *target;
    Value value;
    mdp_value shape; /* or the value of a parameter */
} Declaration;

typedef struct {
    Compilation *compilation;
    Graph *graph;
    Ir *ir;
    const mdp_program_source *source;
    const struct Builtin *const *builtin_tables; /* up to nullptr, and each up to a null name */
    Position position;
    ArmId arm_count;
    ARRAY_OF(TrailEntry) trail;
    Value *globals;        /* [global_count] by symbol */
    Location *assigned_at; /* [global_count] each one's latest assignment */
    size_t global_count;
    ARRAY_OF(Declaration) declarations;
    const Statement *statement; /* at the top level */
    mdp_program_variable *state_variables, *decisions;
    Value state_scalars[MDP_PROGRAM_MAX_VARIABLES]; /* at the start of the period */
    const char **measure_names;
    /* The order of the period. */
    Value has_drawn;       /* on the current path */
    int32_t barrier_level; /* no effect may move before this level */
    Operand has_stopped;   /* terminate() was called between the decisions and the draws */
    Location first_rate;   /* of a call such as cost_rate */
    bool pays_by_period;   /* an amount before the decisions depends on `period` */
    bool may_have_exited;  /* a require() or terminate() has been passed */
    bool is_rule;
} Evaluator;

/* ---- errors.c. Errors are located at `compilation->location`. ---- */

/* An error of the current arm: it is reported only if some state takes the arm. */
[[noreturn, gnu::format(printf, 3, 4)]] void raise_error(Evaluator *evaluator, mdp_code code,
                                                         const char *format, ...);
/* MDP_INVALID_PROGRAM for a construct outside the language, whether or not the arm is taken. */
[[noreturn, gnu::format(printf, 2, 3)]] void reject_program(Evaluator *evaluator,
                                                            const char *format, ...);
/* Raises an error where `is_violated` holds, with an argument for each "{}" of `message`. */
void check_condition(Evaluator *evaluator, Operand is_violated, mdp_code code, const char *message,
                     const Operand *arguments, int32_t argument_count);
#define CHECK(evaluator, is_violated, code, message, ...)                                          \
    check_condition(evaluator, is_violated, code, message, (const Operand[]){__VA_ARGS__},         \
                    sizeof((const Operand[]){__VA_ARGS__}) / sizeof(Operand))
/* Counts a step and a level of depth. The caller decrements `position.depth` afterwards. */
void increase_depth(Evaluator *evaluator);
/* Such as "a list". */
const char *describe_value(Value value);

/* ---- effects.c ---- */

/* The earliest level at which an effect may run, given its place in the text. */
int32_t get_current_level(const Evaluator *evaluator);
/* Adds an effect whose value already includes the guard. Its level is at least the given one. */
void emit_effect(Evaluator *evaluator, Effect effect);
void emit_amount(Evaluator *evaluator, int32_t channel, Operand amount, double scale);

/* ---- branches.c ---- */

typedef Value ArmFunction(Evaluator *evaluator, const void *argument);

/* Without a function, the arm does nothing and gives `value`. */
typedef struct {
    ArmFunction *function;
    const void *argument;
    Value value;
} Arm;

Value run_branch(Evaluator *evaluator, Operand condition, Arm if_true, Arm if_false);
/* Runs `arm` where `*flag`, a boolean slot of `owner`, holds. */
void run_if_set(Evaluator *evaluator, Value *flag, ArmId owner, Arm arm);
/* Runs `arm` in the current position. False if it was abandoned. */
bool try_arm(Evaluator *evaluator, Arm arm, Value *result);
/* Abandons the current arm, after which no path continues. */
[[noreturn]] void abandon_arm(Evaluator *evaluator);
/* Every assignment goes through here. `owner` is the arm that created the slot. */
void store_value(Evaluator *evaluator, Value *slot, ArmId owner, Value value);

/* ---- unions.c ---- */

typedef Value AlternativeFunction(Evaluator *evaluator, Value alternative, const void *argument);

Value select_value(Evaluator *evaluator, Operand condition, Value if_true, Value if_false);
Value pick_value(Evaluator *evaluator, Operand index, const Value *items, int32_t count);
/* Applies `function` to a value, or to each alternative of a union under its condition. */
Value map_alternatives(Evaluator *evaluator, Value value, AlternativeFunction *function,
                       const void *argument);
/* `value` without the alternatives outside `kinds`, which raise "`subject`; got a list". */
Value require_kind(Evaluator *evaluator, Value value, unsigned kinds, const char *subject);
/* The kinds of a value's alternatives. */
unsigned get_kinds(Value value);

/* ---- operators.c ---- */

Operand require_number(Evaluator *evaluator, Value value);
Operand require_integer(Evaluator *evaluator, Value value, const char *subject);
/* Rejects a value that is known only at run time. */
double require_constant(Evaluator *evaluator, Operand value, const char *subject);
/* Raises MDP_NOT_FINITE if `result` is not finite although `a` and `b` are. */
void check_result(Evaluator *evaluator, Operand result, const char *message, Operand a, Operand b);
Operand compute_truth(Evaluator *evaluator, Value value);
Operand compute_equality(Evaluator *evaluator, Value a, Value b);
/* Any operator but `and` and `or`. */
Value apply_operator(Evaluator *evaluator, Operator operator, Value a, Value b);

/* ---- sequences.c ---- */

Value create_list(Evaluator *evaluator, ValueKind kind);
void append_item(Evaluator *evaluator, List *list, Value item);
/* The length of a value of ITERABLE_KINDS. */
Operand get_length(Evaluator *evaluator, Value sequence);
/* The same, which must be constant and at most MAX_LENGTH. */
int32_t get_constant_length(Evaluator *evaluator, Value sequence);
Value get_item(Evaluator *evaluator, Value sequence, int32_t index);
/* The item at an index that is valid, but perhaps not constant. */
Value pick_item(Evaluator *evaluator, Value sequence, Operand index);
Value concatenate_sequences(Evaluator *evaluator, Value a, Value b);
Value repeat_sequence(Evaluator *evaluator, Value sequence, Value count);
Value slice_sequence(Evaluator *evaluator, Value sequence, const Value bounds[static 3]);

/* ---- subscripts.c ---- */

Value read_element(Evaluator *evaluator, Value container, Value index);
void write_element(Evaluator *evaluator, Value container, Value index, Value value);
Operand compute_membership(Evaluator *evaluator, Value item, Value container);
/* `pairs` is a list of tuples of a key and a value. */
Value create_dict(Evaluator *evaluator, const List *pairs);

/* ---- iteration.c ---- */

typedef struct Consumer {
    void (*accept)(Evaluator *evaluator, const struct Consumer *consumer, Value item);
    void *state;
    /* A boolean slot of `owner`, or nullptr: the iteration goes on only where it holds. */
    Value *is_running;
    ArmId owner;
    bool builds_list; /* so it cannot take items conditionally */
} Consumer;

/* Passes each item of an iterable or a generator to `consumer`. */
void iterate_items(Evaluator *evaluator, Value iterable, const Consumer *consumer);
/* The items, as a new list. */
Value collect_items(Evaluator *evaluator, Value iterable);
Value create_generator(Evaluator *evaluator, const Expression *comprehension);

/* ---- scopes.c ---- */

/* Makes `names` the current scope, inside `parent`. */
void open_scope(Evaluator *evaluator, Scope *parent, const SymbolArray *names);
Value read_name(Evaluator *evaluator, Symbol name);
void write_name(Evaluator *evaluator, Symbol name, Value value);

/* ---- expressions.c, statements.c and calls.c ---- */

Value evaluate_expression(Evaluator *evaluator, const Expression *expression);
void assign_target(Evaluator *evaluator, const Expression *target, Value value);
void execute_statement(Evaluator *evaluator, const Statement *statement);
void execute_block(Evaluator *evaluator, const Block *block);
Value evaluate_call(Evaluator *evaluator, const Expression *call);

/* ---- Built-in functions ---- */

constexpr int32_t MAX_BUILTIN_PARAMETERS = 3;

typedef struct {
    const struct Builtin *builtin;
    const Expression *expression;
    const Value *arguments; /* by parameter; undefined where omitted */
    size_t count;           /* of positional arguments */
    Value option;           /* the keyword argument of a variadic function */
} Call;

typedef struct Builtin {
    const char *name;
    Value (*function)(Evaluator *evaluator, const Call *call);
    int32_t required_count;
    /* A variadic function names only its option. */
    const char *parameters[MAX_BUILTIN_PARAMETERS];
    int variant; /* tells apart the names that share a function */
    bool is_variadic;
} Builtin;
