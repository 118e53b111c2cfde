/* The built-in draws. Each checks its parameters, so that the interpreter need not. */
#include "core/program/base/limits.h"
#include "core/program/frontend/builtins.h"

/* A probability may be this far below 0, as 1 - sum(others) can be. */
constexpr double MIN_PROBABILITY = -1e-12;
/* The rule of mdp_sums_to_one. */
constexpr double MAX_SUM_ERROR = 1e-6 + DBL_EPSILON;

/* `list`, the weights or the grid, follows `parameters` unless it is constant. */
static Operand add_draw(Evaluator *evaluator, const Call *call, DrawKind kind,
                        const Operand *parameters, int32_t parameter_count, OperandArray list) {
    Compilation *compilation = evaluator->compilation;
    Ir *ir = evaluator->ir;
    reject_in_rule(evaluator, call);
    compilation_check_limit(compilation, (double)ir->draws.count + 1, MAX_DRAWS, "draws");
    OperandArray operands = {};
    for (int32_t i = 0; i < parameter_count; i++) {
        APPEND(compilation, &operands, parameters[i]);
    }
    double *table = ALLOCATE(compilation, double, list.count);
    bool is_table = true;
    for (size_t i = 0; i < list.count; i++) {
        table[i] = list.items[i].constant;
        is_table &= !list.items[i].node;
    }
    for (size_t i = 0; !is_table && i < list.count; i++) {
        APPEND(compilation, &operands, list.items[i]);
    }
    graph_count_operations(evaluator->graph, (int64_t)operands.count);
    Operand result = graph_add_input(evaluator->graph, LEVEL_FIRST_DRAW + (int32_t)ir->draws.count);
    APPEND(compilation, &ir->draws,
           (Draw){kind, evaluator->position.guard, result.node, operands.items,
                  (int32_t)operands.count, is_table ? table : nullptr, (int32_t)list.count,
                  compilation->location});
    store_value(evaluator, &evaluator->has_drawn, 0, make_boolean(make_constant(1)));
    return result;
}

static OperandArray collect_numbers(Evaluator *evaluator, Value iterable) {
    const List *items = collect_items(evaluator, iterable).list;
    OperandArray numbers = {};
    for (size_t i = 0; i < items->count; i++) {
        APPEND(evaluator->compilation, &numbers, require_number(evaluator, items->items[i]));
    }
    return numbers;
}

static void check_finite(Evaluator *evaluator, const Call *call, Operand x, const char *subject) {
    Graph *graph = evaluator->graph;
    CHECK(evaluator, graph_not(graph, graph_apply_unary(graph, OP_IS_FINITE, x)), MDP_NOT_FINITE,
          compilation_format(evaluator->compilation, "%s(): %s must be finite; got {}",
                             call->builtin->name, subject),
          x);
}

static Operand get_finite_argument(Evaluator *evaluator, const Call *call, int32_t index) {
    Operand x = require_number(evaluator, call->arguments[index]);
    check_finite(evaluator, call, x, call->builtin->parameters[index]);
    return x;
}

/* Raises MDP_NEGATIVE_PROBABILITY, with `requirement` and `x`, where high < low. */
static void check_order(Evaluator *evaluator, const Call *call, Operand low, Operand high,
                        const char *requirement, Operand x) {
    CHECK(evaluator, graph_apply(evaluator->graph, OP_LESS, high, low), MDP_NEGATIVE_PROBABILITY,
          compilation_format(evaluator->compilation, "%s(): %s; got {}", call->builtin->name,
                             requirement),
          x);
}

static Operand get_nonnegative_argument(Evaluator *evaluator, const Call *call, int32_t index) {
    Operand x = get_finite_argument(evaluator, call, index);
    check_order(evaluator, call, make_constant(0), x,
                compilation_format(evaluator->compilation, "%s must not be negative",
                                   call->builtin->parameters[index]),
                x);
    return x;
}

static Operand get_probability_argument(Evaluator *evaluator, const Call *call, int32_t index) {
    Graph *graph = evaluator->graph;
    Operand p = get_finite_argument(evaluator, call, index);
    Operand margin =
        graph_apply(graph, OP_MIN, p, graph_apply(graph, OP_SUBTRACT, make_constant(1), p));
    check_order(evaluator, call, make_constant(MIN_PROBABILITY), margin, "p must be in [0, 1]", p);
    return p;
}

/* Draws one of the values by weight, for choice and next_event. `*total` is the weights' sum. */
static Value draw_weighted(Evaluator *evaluator, const Call *call, bool are_rates, Operand *total) {
    Graph *graph = evaluator->graph;
    Value values = get_value_set(evaluator, call->arguments[0]);
    OperandArray weights = collect_numbers(evaluator, call->arguments[1]);
    int32_t count = get_constant_length(evaluator, values);
    if ((size_t)count != weights.count || count == 0) {
        raise_error(evaluator, MDP_INVALID_PROGRAM,
                    "%s() needs as many %s as values, and one or more; got %zu and %d",
                    call->builtin->name, call->builtin->parameters[1], weights.count, count);
    }
    Operand smallest = make_constant(INFINITY);
    *total = make_constant(0);
    for (int32_t i = 0; i < count; i++) {
        smallest = graph_apply(graph, OP_MIN, smallest, weights.items[i]);
        *total = graph_apply(graph, OP_ADD, *total, weights.items[i]);
    }
    check_finite(evaluator, call, *total, are_rates ? "every rate" : "every probability");
    check_order(evaluator, call, make_constant(are_rates ? 0 : MIN_PROBABILITY), smallest,
                are_rates ? "no rate may be negative" : "no probability may be negative", smallest);
    if (!are_rates) {
        Operand error = graph_apply(graph, OP_SUBTRACT, *total, make_constant(1));
        error = graph_apply_unary(graph, OP_ABS, error);
        CHECK(evaluator, graph_apply(graph, OP_LESS, make_constant(MAX_SUM_ERROR), error),
              MDP_ROW_SUM, "choice(): the probabilities sum to {}, not 1", *total);
    }
    return pick_item(evaluator, values,
                     add_draw(evaluator, call, DRAW_CATEGORICAL, nullptr, 0, weights));
}

static Value call_choice(Evaluator *evaluator, const Call *call) {
    Operand total;
    return draw_weighted(evaluator, call, false, &total);
}

static Value call_next_event(Evaluator *evaluator, const Call *call) {
    reject_after_draw(evaluator, call, "it stands once, as the first draw");
    if (evaluator->position.arm != 0 || evaluator->position.block_depth > 0) {
        reject_program(evaluator, "next_event() must be at the top level; give an event that "
                                  "cannot happen the rate 0");
    }
    if (evaluator->source->horizon > 0) {
        diagnostic_set(evaluator->compilation->error, MDP_INVALID_PROGRAM,
                       evaluator->compilation->location,
                       "a program in continuous time takes no horizon; give a discount, or the "
                       "average criterion");
        evaluator->compilation->error->field = "horizon";
        compilation_abort(evaluator->compilation);
    }
    Value event = draw_weighted(evaluator, call, true, &evaluator->ir->total_event_rate);
    if (evaluator->ir->draws.count > 1) {
        reject_program(evaluator, "next_event() must be the first draw");
    }
    evaluator->ir->info.continuous_time = true;
    evaluator->barrier_level = LEVEL_FIRST_DRAW;
    return event;
}

static Value call_uniform(Evaluator *evaluator, const Call *call) {
    Value values = get_value_set(evaluator, call->arguments[0]);
    Operand count = get_length(evaluator, values);
    check_condition(evaluator, graph_not(evaluator->graph, count), MDP_ROW_SUM,
                    "uniform() has no values to draw from", nullptr, 0);
    return pick_item(evaluator, values,
                     add_draw(evaluator, call, DRAW_UNIFORM, &count, 1, (OperandArray){}));
}

static Value call_bernoulli(Evaluator *evaluator, const Call *call) {
    Operand p = get_probability_argument(evaluator, call, 0);
    Operand weights[] = {graph_apply(evaluator->graph, OP_SUBTRACT, make_constant(1), p), p};
    return make_boolean(
        add_draw(evaluator, call, DRAW_CATEGORICAL, nullptr, 0, (OperandArray){weights, 2, 2}));
}

static Value add_count_draw(Evaluator *evaluator, const Call *call, DrawKind kind, Operand first,
                            Operand second) {
    return make_number(
        add_draw(evaluator, call, kind, (Operand[]){first, second}, 2, (OperandArray){}));
}

static Value call_binomial(Evaluator *evaluator, const Call *call) {
    Operand n = get_nonnegative_argument(evaluator, call, 0);
    require_integer(evaluator, make_number(n), "the n of binomial()");
    return add_count_draw(evaluator, call, DRAW_BINOMIAL, n,
                          get_probability_argument(evaluator, call, 1));
}

static Value call_poisson(Evaluator *evaluator, const Call *call) {
    Operand mean = get_nonnegative_argument(evaluator, call, 0);
    return add_count_draw(evaluator, call, DRAW_NEGATIVE_BINOMIAL, mean, mean);
}

static Value call_negative_binomial(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    Operand mean = get_nonnegative_argument(evaluator, call, 0);
    Operand variance = get_finite_argument(evaluator, call, 1);
    Operand least = graph_apply(graph, OP_MULTIPLY, mean, make_constant(1 + MIN_PROBABILITY));
    CHECK(evaluator, graph_apply(graph, OP_LESS, variance, least), MDP_NEGATIVE_PROBABILITY,
          "negative_binomial(): variance must be at least the mean, {}; got {}", mean, variance);
    return add_count_draw(evaluator, call, DRAW_NEGATIVE_BINOMIAL, mean, variance);
}

static Value call_normal(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    Operand mean = get_finite_argument(evaluator, call, 0);
    Operand sd = get_nonnegative_argument(evaluator, call, 1);
    Operand step = get_finite_argument(evaluator, call, 2);
    CHECK(evaluator, graph_apply(graph, OP_LESS_EQUAL, step, make_constant(0)), MDP_INVALID_PROGRAM,
          "normal(): step must be above 0; got {}", step);
    Value steps =
        add_count_draw(evaluator, call, DRAW_NORMAL, graph_apply(graph, OP_DIVIDE, mean, step),
                       graph_apply(graph, OP_DIVIDE, sd, step));
    return make_number(graph_apply(graph, OP_MULTIPLY, step, steps.scalar));
}

static Value call_stochastic_round(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    Operand x = get_finite_argument(evaluator, call, 0);
    OperandArray grid = collect_numbers(evaluator, call->arguments[1]);
    if (grid.count == 0) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "stochastic_round(): the grid is empty");
    }
    for (size_t i = 1; i < grid.count; i++) {
        Operand ascends = graph_apply(graph, OP_LESS, grid.items[i - 1], grid.items[i]);
        CHECK(evaluator, graph_not(graph, ascends), MDP_INVALID_PROGRAM,
              "stochastic_round(): the grid must ascend, but {} comes before {}", grid.items[i - 1],
              grid.items[i]);
    }
    check_finite(evaluator, call,
                 graph_apply(graph, OP_SUBTRACT, grid.items[grid.count - 1], grid.items[0]),
                 "the grid's extent");
    Operand index = add_draw(evaluator, call, DRAW_INTERPOLATION, &x, 1, grid);
    return make_number(graph_pick(graph, index, grid.items, (int32_t)grid.count));
}

const Builtin DRAW_BUILTINS[] = {
    {"choice", call_choice, 2, .parameters = {"values", "probabilities"}},
    {"next_event", call_next_event, 2, .parameters = {"values", "rates"}},
    {"uniform", call_uniform, 1, .parameters = {"values"}},
    {"bernoulli", call_bernoulli, 1, .parameters = {"p"}},
    {"binomial", call_binomial, 2, .parameters = {"n", "p"}},
    {"poisson", call_poisson, 1, .parameters = {"mean"}},
    {"negative_binomial", call_negative_binomial, 2, .parameters = {"mean", "variance"}},
    {"normal", call_normal, 3, .parameters = {"mean", "sd", "step"}},
    {"stochastic_round", call_stochastic_round, 2, .parameters = {"x", "grid"}},
    {},
};
