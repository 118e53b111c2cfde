/* The limits on a program, which is untrusted input. docs/programs.md states each of them. */
#pragma once

#include <stdint.h>

/* Levels of brackets, operators and blocks in the text. It bounds the parser's stack. */
constexpr int32_t MAX_SYNTAX_DEPTH = 100;
/* Levels of calls, expressions, branches and nested values. It bounds the evaluator's stack. */
constexpr int32_t MAX_EVALUATION_DEPTH = 1000;
/* Expressions evaluated and list items copied while compiling: a fraction of a second. */
constexpr int64_t MAX_COMPILE_STEPS = 20'000'000;
/* Items of a list, iterations of a loop, actions of a state and outcomes of a draw. */
constexpr int32_t MAX_LENGTH = 2'000'000;
/* Operations and effects of the unrolled period. */
constexpr int32_t MAX_OPERATIONS = 200'000;
constexpr int32_t MAX_DRAWS = 1000;
/* Values that are carried from one draw to the next. */
constexpr int32_t MAX_LIVE_VALUES = 127;
/* Values of one state variable. */
constexpr int32_t MAX_DOMAIN_SIZE = 10'000'000;
/* Combinations of the state variables' values, before `require`. */
constexpr int32_t MAX_COMBINATIONS = 1'000'000'000;
/* Pairs, table entries and transitions, which have 32-bit indices. */
constexpr int32_t MAX_ENTRIES = 2'000'000'000;
/* Outcomes of one draw, counted for each tuple of live values. They are not stored. */
constexpr double MAX_EDGES = 1e10;
/* Operations executed for one state or one draw, which cannot be cancelled: about a second. */
constexpr double MAX_ITEM_COST = 2e9;
/* Operations executed in one pass over the states or over the inputs of a draw. */
constexpr double MAX_PASS_COST = 1e12;
