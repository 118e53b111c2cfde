/* A kernel is a slice of the graph, with effects, as instructions over registers. Each register is
 * a column with one number for each lane. */
#pragma once

#include "core/program/ir/ir.h"

constexpr int32_t MAX_LANES = 256;
constexpr int32_t MAX_CHANNELS = CHANNEL_REWARD + (2 * MAX_QUANTITIES);

typedef struct {
    const Node *node;
    int32_t result;
    const int32_t *operands; /* [3 or more] registers */
} Instruction;

typedef struct {
    const Effect *effect;
    int32_t operands[EFFECT_OPERAND_COUNT]; /* registers; MDP_NONE for a constant of a message */
} KernelEffect;

typedef struct {
    int32_t index;
    double number;
} ConstantRegister;

typedef struct {
    int32_t input_count; /* the inputs are the first registers */
    int32_t register_count, lane_count;
    ARRAY_OF(Instruction) instructions;
    ARRAY_OF(ConstantRegister) constants;
    ARRAY_OF(KernelEffect) effects;
    IndexArray outputs; /* registers */
    int32_t channel_count;
    bool has_channel[MAX_CHANNELS];
    bool uses_period, can_exclude, can_terminate;
    double cost; /* operations for each lane */
} Kernel;

typedef ARRAY_OF(const Effect *) EffectArray;

/* Every output and effect must be computable from the inputs. */
Kernel kernel_compile(const Ir *ir, const NodeArray *inputs, const EffectArray *effects,
                      const OperandArray *outputs);
