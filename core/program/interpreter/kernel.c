/* Instruction selection and linear-scan register allocation. */
#include "core/program/interpreter/kernel.h"

/* The numbers in all registers of a kernel. Above 512 registers it has fewer lanes. */
constexpr int32_t MAX_REGISTER_FILE_SIZE = 512 * MAX_LANES;
constexpr int32_t MIN_LANES = 4;
/* Only this many recent constants share registers, which keeps the search short. */
constexpr size_t SHARED_CONSTANT_COUNT = 32;
/* As a node's last use: an effect or an output, or none at all for an input. */
constexpr int32_t USED_TO_THE_END = INT32_MAX;

typedef struct {
    Compilation *compilation;
    Kernel kernel;
    int32_t *last_use;    /* by node: the id of its last user, or 0 if it is not needed */
    int32_t *register_of; /* by node: its register plus 1, or 0 */
    IndexArray free_registers;
} KernelCompiler;

static void mark_use(KernelCompiler *compiler, Operand operand, int32_t user) {
    if (operand.node && compiler->last_use[operand.node->id] < user) {
        compiler->last_use[operand.node->id] = user;
    }
}

static int32_t get_register(KernelCompiler *compiler, Operand operand) {
    if (operand.node) {
        return compiler->register_of[operand.node->id] - 1;
    }
    Kernel *kernel = &compiler->kernel;
    size_t count = kernel->constants.count;
    for (size_t i = count > SHARED_CONSTANT_COUNT ? count - SHARED_CONSTANT_COUNT : 0; i < count;
         i++) {
        if (kernel->constants.items[i].number == operand.constant) {
            return kernel->constants.items[i].index;
        }
    }
    APPEND(compiler->compilation, &kernel->constants,
           (ConstantRegister){kernel->register_count, operand.constant});
    return kernel->register_count++;
}

/* The result never shares a register with an operand. */
static void add_instruction(KernelCompiler *compiler, const Node *node) {
    Kernel *kernel = &compiler->kernel;
    int32_t *operands = ALLOCATE(compiler->compilation, int32_t, node->operand_count + 3);
    for (int32_t i = 0; i < node->operand_count; i++) {
        operands[i] = get_register(compiler, node->operands[i]);
    }
    IndexArray *free_registers = &compiler->free_registers;
    int32_t result = free_registers->count > 0 ? free_registers->items[--free_registers->count]
                                               : kernel->register_count++;
    compiler->register_of[node->id] = result + 1;
    APPEND(compiler->compilation, &kernel->instructions, (Instruction){node, result, operands});
    kernel->uses_period |= node->opcode == OP_PERIOD;
    for (int32_t i = 0; i < node->operand_count; i++) {
        const Node *operand = node->operands[i].node;
        if (operand && compiler->last_use[operand->id] == node->id) {
            compiler->last_use[operand->id] = USED_TO_THE_END; /* so that it is freed once */
            APPEND(compiler->compilation, free_registers, operands[i]);
        }
    }
}

static void add_effect(KernelCompiler *compiler, const Effect *effect) {
    Kernel *kernel = &compiler->kernel;
    KernelEffect compiled = {.effect = effect};
    for (int32_t i = 0; i < EFFECT_OPERAND_COUNT; i++) {
        Operand operand = effect_get_operand(effect, i);
        compiled.operands[i] = i == 0 || operand.node ? get_register(compiler, operand) : MDP_NONE;
    }
    APPEND(compiler->compilation, &kernel->effects, compiled);
    kernel->has_channel[effect->channel] |= effect->kind == EFFECT_ADD;
    kernel->can_exclude |= effect->kind == EFFECT_EXCLUDE;
    kernel->can_terminate |= effect->kind == EFFECT_TERMINATE;
}

static void mark_needed_nodes(KernelCompiler *compiler, const NodeArray *nodes,
                              const EffectArray *effects, const OperandArray *outputs) {
    for (size_t i = 0; i < effects->count; i++) {
        for (int32_t k = 0; k < EFFECT_OPERAND_COUNT; k++) {
            mark_use(compiler, effect_get_operand(effects->items[i], k), USED_TO_THE_END);
        }
    }
    for (size_t i = 0; i < outputs->count; i++) {
        mark_use(compiler, outputs->items[i], USED_TO_THE_END);
    }
    for (size_t id = nodes->count; id-- > 0;) {
        const Node *node = nodes->items[id];
        bool is_computed = compiler->last_use[id] > 0 && compiler->register_of[id] == 0;
        for (int32_t i = 0; is_computed && i < node->operand_count; i++) {
            mark_use(compiler, node->operands[i], node->id);
        }
    }
}

Kernel kernel_compile(const Ir *ir, const NodeArray *inputs, const EffectArray *effects,
                      const OperandArray *outputs) {
    Compilation *compilation = ir->graph.compilation;
    const NodeArray *nodes = &ir->graph.nodes;
    compilation_count_steps(compilation, ir->graph.size / 4);
    KernelCompiler compiler = {
        compilation,
        {.input_count = (int32_t)inputs->count,
         .register_count = (int32_t)inputs->count,
         .channel_count = get_amount_channel(1 + ir->info.measure_count)},
        .last_use = ALLOCATE(compilation, int32_t, nodes->count),
        .register_of = ALLOCATE(compilation, int32_t, nodes->count),
    };
    for (size_t i = 0; i < inputs->count; i++) {
        compiler.register_of[inputs->items[i]->id] = (int32_t)i + 1;
        compiler.last_use[inputs->items[i]->id] = USED_TO_THE_END;
    }
    mark_needed_nodes(&compiler, nodes, effects, outputs);
    for (size_t id = 0; id < nodes->count; id++) {
        if (compiler.last_use[id] > 0 && compiler.register_of[id] == 0) {
            add_instruction(&compiler, nodes->items[id]);
        }
    }
    for (size_t i = 0; i < effects->count; i++) {
        add_effect(&compiler, effects->items[i]);
    }
    Kernel *kernel = &compiler.kernel;
    for (size_t i = 0; i < outputs->count; i++) {
        APPEND(compilation, &kernel->outputs, get_register(&compiler, outputs->items[i]));
    }
    compilation_count_steps(compilation, 4 * (int64_t)kernel->instructions.count);
    int32_t lane_count = MAX_REGISTER_FILE_SIZE / (kernel->register_count + 1);
    lane_count = lane_count > MIN_LANES ? lane_count : MIN_LANES;
    kernel->lane_count = lane_count < MAX_LANES ? lane_count : MAX_LANES;
    kernel->cost =
        (double)(4 + inputs->count + kernel->instructions.count + effects->count + outputs->count);
    return *kernel;
}
