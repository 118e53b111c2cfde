#include "core/program/interpreter/workspace.h"

#include "core/base/simd.h"

#include <string.h>

mdp_code workspace_create_for(const mdp_context *context, const Kernel *kernel, int32_t max_lanes,
                              Workspace *workspace) {
    if (workspace->columns) {
        return MDP_OK;
    }
    size_t lane_count = (size_t)max_lanes;
    size_t column_count = (size_t)kernel->register_count + (size_t)kernel->channel_count + 2;
    *workspace =
        (Workspace){kernel, lane_count,
                    .columns = mdp_allocate(context, column_count * lane_count, sizeof(double))};
    if (!workspace->columns) {
        return MDP_OUT_OF_MEMORY;
    }
    memset(workspace_get_channel(workspace, 0), 0,
           (size_t)kernel->channel_count * lane_count * sizeof(double));
    workspace->is_active = workspace_get_channel(workspace, kernel->channel_count);
    workspace->has_ended = workspace->is_active + lane_count;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const ConstantRegister *constant = &kernel->constants.items[i];
        workspace_set_inputs(workspace, 0, max_lanes, constant->index, &constant->number, 1);
    }
    return MDP_OK;
}

void workspace_free(Workspace *workspace) {
    mdp_free(workspace->columns);
    workspace->columns = nullptr;
}

/* Loading every operand first lets the compiler turn conditionals into blends. */
#define EXECUTE_OPERATION(opcode, expression)                                                      \
    case opcode:                                                                                   \
        for (int32_t i = 0; i < count; i++) {                                                      \
            [[maybe_unused]] double a = first[i];                                                  \
            [[maybe_unused]] double b = second[i];                                                 \
            [[maybe_unused]] double c = third[i];                                                  \
            result[i] = expression;                                                                \
        }                                                                                          \
        break;

/* NOLINTNEXTLINE(readability-function-*): one loop for each opcode. */
VECTOR_CLONES static void execute_scalar_operation(Opcode opcode, double *restrict result,
                                                   const double *first, const double *second,
                                                   const double *third, int32_t count) {
    switch (opcode) {
        FOR_EACH_SCALAR_OPERATION(EXECUTE_OPERATION)
    default:
        break;
    }
}

static int32_t clamp_index(double index, int32_t count) {
    return index >= 0 && index < count ? (int32_t)index : 0;
}

static void execute_instruction(const Workspace *workspace, const Instruction *instruction,
                                int32_t period, int32_t count) {
    const Node *node = instruction->node;
    const int32_t *operands = instruction->operands;
    double *restrict result = workspace_get_column(workspace, instruction->result);
    const double *a = workspace_get_column(workspace, operands[0]);
    if (node->opcode == OP_LOOKUP) {
        for (int32_t i = 0; i < count; i++) {
            result[i] = node->table[clamp_index(a[i], node->table_size)];
        }
    } else if (node->opcode == OP_PICK) {
        for (int32_t i = 0; i < count; i++) {
            int32_t item = operands[1 + clamp_index(a[i], node->operand_count - 1)];
            result[i] = workspace_get_column(workspace, item)[i];
        }
    } else if (node->opcode == OP_LOCATE) {
        domain_locate_all(node->domain, a, result, count);
    } else if (node->opcode == OP_PERIOD) {
        workspace_set_inputs(workspace, 0, count, instruction->result, &(double){period}, 1);
    } else {
        execute_scalar_operation(node->opcode, result, a,
                                 workspace_get_column(workspace, operands[node->operand_count > 1]),
                                 workspace_get_column(workspace, operands[node->operand_count - 1]),
                                 count);
    }
}

/* The first active lane in which `condition` holds, or else `count`. */
VECTOR_CLONES static int32_t find_active_lane(const double *is_active, const double *condition,
                                              int32_t count) {
    int64_t match_count = 0;
    for (int32_t i = 0; i < count; i++) {
        match_count += is_active[i] * condition[i] != 0;
    }
    int32_t lane = match_count > 0 ? 0 : count;
    while (lane < count && (is_active[lane] == 0 || condition[lane] == 0)) {
        lane++;
    }
    return lane;
}

VECTOR_CLONES static void add_active_lanes(double *restrict sum, const double *is_active,
                                           const double *term, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        double addend = term[i];
        sum[i] += is_active[i] != 0 ? addend : 0;
    }
}

VECTOR_CLONES static void deactivate_lanes(double *restrict is_active, const double *condition,
                                           int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        double was_active = is_active[i];
        is_active[i] = condition[i] != 0 ? 0 : was_active;
    }
}

/* The first lane whose sum is NaN or outside [lowest, DBL_MAX], or else `count`. */
VECTOR_CLONES static int32_t find_invalid_sum(const double *sum, double lowest, int32_t count) {
    int64_t valid_count = 0;
    for (int32_t i = 0; i < count; i++) {
        valid_count += (sum[i] >= lowest) & (sum[i] <= DBL_MAX);
    }
    int32_t lane = valid_count < count ? 0 : count;
    while (lane < count && sum[lane] >= lowest && sum[lane] <= DBL_MAX) {
        lane++;
    }
    return lane;
}

static double read_effect_operand(const Workspace *workspace, const KernelEffect *effect,
                                  int32_t index, int32_t lane) {
    return effect->operands[index] == MDP_NONE
               ? effect_get_operand(effect->effect, index).constant
               : workspace_get_column(workspace, effect->operands[index])[lane];
}

static void record_failure(Workspace *workspace, const KernelEffect *compiled, int32_t lane) {
    const Effect *effect = compiled->effect;
    workspace->failed_lane = lane;
    workspace->failure =
        (Failure){effect->code,
                  effect->message,
                  location_decode(read_effect_operand(workspace, compiled, 1, lane)),
                  .argument_count = effect->argument_count,
                  .state = MDP_NONE,
                  .action = MDP_NONE};
    for (int32_t i = 0; i < effect->argument_count; i++) {
        workspace->failure.arguments[i] = read_effect_operand(workspace, compiled, 2 + i, lane);
    }
}

/* Returns how many lanes come before the first failure. */
static int32_t apply_effect(Workspace *workspace, const KernelEffect *effect, int32_t count) {
    const double *value = workspace_get_column(workspace, effect->operands[0]);
    EffectKind kind = effect->effect->kind;
    if (kind == EFFECT_CHECK) {
        int32_t lane = find_active_lane(workspace->is_active, value, count);
        if (lane < count) {
            record_failure(workspace, effect, lane);
        }
        return lane;
    }
    if (kind != EFFECT_EXCLUDE) {
        double *sum = kind == EFFECT_ADD ? workspace_get_channel(workspace, effect->effect->channel)
                                         : workspace->has_ended;
        add_active_lanes(sum, workspace->is_active, value, count);
    }
    if (kind != EFFECT_ADD) {
        deactivate_lanes(workspace->is_active, value, count);
    }
    return count;
}

/* Blames the first term that is invalid by itself, or else the channel's last term. */
static void record_invalid_sum(Workspace *workspace, int32_t channel, double lowest, int32_t lane) {
    const Kernel *kernel = workspace->kernel;
    for (size_t i = 0; i < kernel->effects.count; i++) {
        const KernelEffect *effect = &kernel->effects.items[i];
        if (effect->effect->kind == EFFECT_ADD && effect->effect->channel == channel) {
            record_failure(workspace, effect, lane);
            double term = read_effect_operand(workspace, effect, 0, lane);
            if (!(term >= lowest && term <= DBL_MAX)) {
                break;
            }
        }
    }
    workspace->failure.code = MDP_NOT_FINITE;
    workspace->failure.message = channel < CHANNEL_FIRST_MEASURE
                                     ? "the rewards less the costs come to {}"
                                     : "the measure comes to {}";
    workspace->failure.arguments[0] = workspace_get_channel(workspace, channel)[lane];
    workspace->failure.argument_count = 1;
}

/* A reward of -inf only makes an action unavailable, and an excluded lane's sums do not count. */
static int32_t check_channel(Workspace *workspace, int32_t channel, int32_t count) {
    const double *sum = workspace_get_channel(workspace, channel);
    bool is_reward = channel == CHANNEL_REWARD || channel == CHANNEL_REWARD_RATE;
    double lowest = is_reward ? -INFINITY : -DBL_MAX;
    for (int32_t lane = 0; lane < count; lane++) {
        lane += find_invalid_sum(sum + lane, lowest, count - lane);
        if (lane < count && workspace->is_active[lane] + workspace->has_ended[lane] != 0) {
            record_invalid_sum(workspace, channel, lowest, lane);
            return lane;
        }
    }
    return count;
}

mdp_code workspace_run(Workspace *workspace, int32_t period, int32_t lane_count) {
    const Kernel *kernel = workspace->kernel;
    for (size_t i = 0; i < kernel->instructions.count; i++) {
        execute_instruction(workspace, &kernel->instructions.items[i], period, lane_count);
    }
    for (int32_t lane = 0; lane < lane_count; lane++) {
        workspace->is_active[lane] = 1;
        workspace->has_ended[lane] = 0;
    }
    for (int32_t channel = 0; channel < kernel->channel_count; channel++) {
        if (kernel->has_channel[channel]) {
            memset(workspace_get_channel(workspace, channel), 0,
                   (size_t)lane_count * sizeof(double));
        }
    }
    int32_t count = lane_count;
    for (size_t i = 0; i < kernel->effects.count; i++) {
        count = apply_effect(workspace, &kernel->effects.items[i], count);
    }
    for (int32_t channel = CHANNEL_TERMINAL_VALUE; channel < kernel->channel_count; channel++) {
        count = kernel->has_channel[channel] ? check_channel(workspace, channel, count) : count;
    }
    return count < lane_count ? workspace->failure.code : MDP_OK;
}
