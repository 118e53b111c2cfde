/* Chooses which values are live across the end of a level. */
#pragma once

#include "core/program/interpreter/kernel.h"

/* A set of a stage's inputs, by their indices. */
typedef __uint128_t InputSet;

/* Scratch arrays by node, which describe the latest cut. */
typedef struct {
    const Ir *ir;
    InputSet *support;   /* the inputs that a node of the level depends on */
    bool *is_live;       /* or, while searching, needed */
    bool *is_computable; /* from the live nodes */
} Cutter;

Cutter cutter_create(const Ir *ir);
/* The nodes, in order of id, to keep of all that `inputs` determine up to `level`, so that `roots`
 * can be computed later. There are at most as many as inputs. */
NodeArray cutter_choose_live_nodes(Cutter *cutter, int32_t level, const NodeArray *inputs,
                                   const OperandArray *roots);
