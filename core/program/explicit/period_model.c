#include "core/program/explicit/period_model.h"

#include "core/base/error.h"
#include "core/program/explicit/rows.h"

#include <string.h>

typedef struct {
    const mdp_context *context;
    const PairTable *pairs;
    const LayerGraph *graph;
    const Timing *timing;
    mdp_model_data data;
    PeriodModel *period;
} ModelAssembly;

static mdp_code write_pair_block(const void *argument, Worker *worker) {
    const ModelAssembly *assembly = argument;
    const PairTable *pairs = assembly->pairs;
    const mdp_model_data *data = &assembly->data;
    double sense = data->minimize ? -1 : 1;
    for (int32_t state = worker->begin; state < worker->end; state++) {
        for (int32_t pair = pairs->first_pair[state]; pair < pairs->first_pair[state + 1]; pair++) {
            data->pair_state[pair] = state;
            data->pair_action[pair] = pairs->action.items[pair];
            data->reward[pair] =
                sense * timing_compute_amount(assembly->timing, pairs, assembly->graph, pair, 0);
        }
        if (data->terminal) {
            data->terminal[state] = state_space_is_terminal(pairs->states, state);
        }
        if (data->terminal_value) {
            data->terminal_value[state] =
                sense * assembly->timing->value_scale * pairs->states->terminal_values.items[state];
        }
    }
    return MDP_OK;
}

static mdp_code run_over_states(ModelAssembly *assembly,
                                mdp_code (*produce)(const void *, Worker *), Failure *failure) {
    int32_t state_count = assembly->pairs->states->count;
    double pairs_per_state = (double)assembly->pairs->action.count / state_count;
    Pass pass = {assembly, state_count, 16 * (1 + pairs_per_state), .produce = produce};
    return run_pass(assembly->context, &pass, failure);
}

static mdp_code write_pairs(ModelAssembly *assembly, Failure *failure) {
    const mdp_context *context = assembly->context;
    const StateSpace *states = assembly->pairs->states;
    mdp_model_data *data = &assembly->data;
    data->pair_state = mdp_allocate(context, (size_t)data->pairs, sizeof(int32_t));
    data->pair_action = mdp_allocate(context, (size_t)data->pairs, sizeof(int32_t));
    data->reward = mdp_allocate(context, (size_t)data->pairs, sizeof(double));
    size_t flag_count = states->is_terminal.count;
    size_t value_count = states->terminal_values.count;
    data->terminal = flag_count > 0 ? mdp_allocate(context, flag_count, sizeof(bool)) : nullptr;
    data->terminal_value =
        value_count > 0 ? mdp_allocate(context, value_count, sizeof(double)) : nullptr;
    if (!data->pair_state || !data->pair_action || !data->reward ||
        (flag_count > 0 && !data->terminal) || (value_count > 0 && !data->terminal_value)) {
        return MDP_OUT_OF_MEMORY;
    }
    return run_over_states(assembly, write_pair_block, failure);
}

/* The builder drops the pairs whose reward is -inf, and gives a terminal state one of its own. */
static void write_extras(const ModelAssembly *assembly, int32_t state) {
    const PairTable *pairs = assembly->pairs;
    const PeriodModel *period = assembly->period;
    const mdp_model *model = period->model;
    int32_t measure_count = pairs->quantity_count - 1;
    for (int32_t i = 0; state_space_is_terminal(pairs->states, state) && i < measure_count; i++) {
        period->measures[i][model->first_pair[state]] =
            assembly->timing->value_scale *
            pairs->states->terminal_measures
                .items[((size_t)state * (size_t)measure_count) + (size_t)i];
    }
    for (int32_t pair = pairs->first_pair[state]; pair < pairs->first_pair[state + 1]; pair++) {
        int32_t own = mdp_model_pair(model, state, pairs->action.items[pair]);
        for (int32_t i = 0; own != MDP_NONE && i < measure_count; i++) {
            period->measures[i][own] =
                timing_compute_amount(assembly->timing, pairs, assembly->graph, pair, 1 + i);
        }
        if (own != MDP_NONE && period->weights) {
            period->weights[own] = timing_describe_pair(assembly->timing, pairs, pair).weight;
        }
    }
}

static mdp_code write_extra_block(const void *argument, Worker *worker) {
    for (int32_t state = worker->begin; state < worker->end; state++) {
        write_extras(argument, state);
    }
    return MDP_OK;
}

static double *allocate_by_pair(const mdp_context *context, const mdp_model *model) {
    size_t count = (size_t)model->first_pair[model->size];
    double *numbers = mdp_allocate(context, count, sizeof *numbers);
    return numbers ? memset(numbers, 0, count * sizeof *numbers) : nullptr;
}

static mdp_code add_extras(ModelAssembly *assembly, Failure *failure) {
    PeriodModel *period = assembly->period;
    const mdp_program_info *info = &assembly->graph->plan->ir->info;
    int32_t measure_count = assembly->pairs->quantity_count - 1;
    for (int32_t i = 0; i < measure_count + info->continuous_time; i++) {
        double **array = i < measure_count ? &period->measures[i] : &period->weights;
        *array = allocate_by_pair(assembly->context, period->model);
        if (!*array) {
            return MDP_OUT_OF_MEMORY;
        }
    }
    return measure_count > 0 || info->continuous_time
               ? run_over_states(assembly, write_extra_block, failure)
               : MDP_OK;
}

static mdp_code build_model(ModelAssembly *assembly, Failure *failure) {
    RETURN_IF_ERROR(
        write_rows(assembly->pairs, assembly->graph, assembly->timing, &assembly->data, failure));
    RETURN_IF_ERROR(write_pairs(assembly, failure));
    mdp_error error;
    mdp_code code =
        mdp_model_build(assembly->context, &assembly->data, &assembly->period->model, &error);
    if (code != MDP_OK) {
        const mdp_fault *fault = &error.faults[0];
        set_failure(failure, code, (Location){}, fault->message, 0, 0);
        failure->action = fault->action;
        failure->state = fault->state == MDP_NONE
                             ? MDP_NONE
                             : state_get_code(assembly->pairs->states, fault->state);
        return code;
    }
    return add_extras(assembly, failure);
}

mdp_code period_model_create(const PairTable *pairs, const LayerGraph *graph, const Timing *timing,
                             PeriodModel *period, Failure *failure) {
    *period = (PeriodModel){};
    ModelAssembly assembly = {
        graph->arena.context,
        pairs,
        graph,
        timing,
        {.states = pairs->states->count,
         .actions = pairs->actions->count > 0 ? pairs->actions->count : 1,
         .pairs = (int32_t)pairs->action.count,
         .minimize = graph->plan->ir->info.minimize},
        period,
    };
    mdp_code code = build_model(&assembly, failure);
    mdp_model_data_free(&assembly.data);
    return code;
}

void period_model_free(PeriodModel *period) {
    mdp_model_free(period->model);
    for (int32_t i = 0; i < MDP_PROGRAM_MAX_MEASURES; i++) {
        mdp_free(period->measures[i]);
    }
    mdp_free(period->weights);
    *period = (PeriodModel){};
}
