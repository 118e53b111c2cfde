#include "core/simulation/program_sampler.h"

#include "core/base/error.h"
#include "core/program/base/limits.h"
#include "core/simulation/rng.h"

/* One transition on its way through the stages. */
typedef struct {
    Transition *transition;
    Rng rng;
    double next_code;
    double discount; /* of the amounts from here on, within the period */
    double *live;    /* [MAX_LIVE_VALUES] */
} Run;

typedef struct {
    const ProgramSampler *sampler;
    const Plan *plan;
    Run *runs; /* [count] those that go on */
    int32_t count;
} RunSet;

static void add_amounts(const RunSet *set, const Run *run, const Workspace *workspace, int32_t lane,
                        int32_t is_rate, double factor) {
    Transition *transition = run->transition;
    for (int32_t i = 0; factor != 0 && i < set->plan->quantity_count; i++) {
        double amount =
            factor * workspace_get_channel(workspace, get_amount_channel(i) + is_rate)[lane];
        if (i == 0) {
            transition->reward += amount;
        } else {
            transition->totals[TOTAL_FIRST_MEASURE + i - 1] += transition->weight * amount;
        }
    }
}

/* Draws the time until the event, and pays the rates for it. False if there is no event. */
static bool wait_for_event(const RunSet *set, Run *run, const Workspace *workspace, int32_t lane) {
    const Timing *timing = &set->sampler->model->timing;
    double event_rate = workspace_get_output(workspace, set->plan->live_count)[lane];
    double rate = timing->discount_rate;
    if (event_rate == 0 && rate == 0) {
        bool ends = timing->criterion == MDP_TOTAL &&
                    workspace_get_channel(workspace, CHANNEL_REWARD_RATE)[lane] == 0;
        add_amounts(set, run, workspace, lane, !ends, run->discount);
        run->transition->state = ends ? set->sampler->model->states.count : run->transition->state;
        return false;
    }
    double time = -log(rng_next_uniform(&run->rng) + 0x1p-54) / event_rate;
    add_amounts(set, run, workspace, lane, 0, run->discount);
    add_amounts(set, run, workspace, lane, 1,
                run->discount * (rate > 0 ? -expm1(-rate * time) / rate : time));
    run->transition->totals[TOTAL_DECAY] += rate * time;
    run->discount *= exp(-rate * time);
    run->transition->state = set->sampler->model->states.count;
    return run->discount >= DBL_MIN;
}

static mdp_code run_pair_kernel(RunSet *set) {
    const mdp_program_model *model = set->sampler->model;
    const Ir *ir = set->plan->ir;
    const int32_t *actions = problem_get_model(&model->info.problem, set->sampler->period)->action;
    SCOPED_WORKSPACE workspace = {};
    RETURN_IF_ERROR(
        workspace_create_for(set->sampler->context, &set->plan->pair, set->count, &workspace));
    for (int32_t lane = 0; lane < set->count; lane++) {
        const Transition *transition = set->runs[lane].transition;
        load_state(ir, state_get_code(&model->states, transition->state), &workspace, lane, 1);
        workspace_set_inputs(&workspace, lane, 1, ir->info.state_variable_count,
                             action_get_values(&model->actions, actions[transition->choice]),
                             ir->info.decision_count);
    }
    RETURN_IF_ERROR(workspace_run(&workspace, set->sampler->period, set->count));
    int32_t count = 0;
    for (int32_t lane = 0; lane < set->count; lane++) {
        Run run = set->runs[lane];
        bool goes_on = workspace.is_active[lane] != 0;
        if (goes_on && ir->info.continuous_time) {
            goes_on = wait_for_event(set, &run, &workspace, lane);
        } else {
            add_amounts(set, &run, &workspace, lane, 0, run.discount);
            run.transition->state = model->states.count;
        }
        run.next_code = workspace_get_channel(&workspace, CHANNEL_NEXT_STATE)[lane];
        workspace_read_outputs(&workspace, lane, 0, set->plan->live_count, run.live);
        set->runs[count] = run;
        count += goes_on;
    }
    set->count = count;
    return MDP_OK;
}

/* Inverts the distribution function, so that common random numbers give correlated outcomes. */
static double sample_outcome(const Distribution *distribution, double uniform) {
    size_t outcome = 0;
    for (size_t i = 0; i < distribution->probabilities.count && uniform >= 0; i++) {
        outcome = distribution->probabilities.items[i] > 0 ? i : outcome;
        uniform -= distribution->probabilities.items[i];
    }
    return distribution->first + (double)outcome;
}

static mdp_code draw_outcomes(RunSet *set, const Stage *stage, const Workspace *outcomes) {
    const mdp_context *context = set->sampler->context;
    SCOPED_WORKSPACE parameters = {};
    [[gnu::cleanup(distribution_free)]] Distribution distribution = {};
    RETURN_IF_ERROR(workspace_create_for(context, &stage->parameters, set->count, &parameters));
    int32_t read_count = (int32_t)stage->read.count;
    for (int32_t i = 0; i < read_count; i++) {
        for (int32_t lane = 0; lane < set->count; lane++) {
            workspace_get_column(&parameters, i)[lane] = workspace_get_column(outcomes, i)[lane] =
                set->runs[lane].live[stage->read.items[i]];
        }
    }
    RETURN_IF_ERROR(workspace_run(&parameters, set->sampler->period, set->count));
    for (int32_t lane = 0; lane < set->count; lane++) {
        RETURN_IF_ERROR(
            distribution_tabulate(context, stage->draw, &parameters, lane, &distribution));
        workspace_get_column(outcomes, read_count)[lane] =
            sample_outcome(&distribution, rng_next_uniform(&set->runs[lane].rng));
    }
    return MDP_OK;
}

static mdp_code run_stage(RunSet *set, const Stage *stage) {
    SCOPED_WORKSPACE workspace = {};
    RETURN_IF_ERROR(
        workspace_create_for(set->sampler->context, &stage->outcome, set->count, &workspace));
    RETURN_IF_ERROR(draw_outcomes(set, stage, &workspace));
    RETURN_IF_ERROR(workspace_run(&workspace, set->sampler->period, set->count));
    int32_t count = 0;
    for (int32_t lane = 0; lane < set->count; lane++) {
        Run run = set->runs[lane];
        add_amounts(set, &run, &workspace, lane, 0, run.discount);
        run.next_code += workspace_get_channel(&workspace, CHANNEL_NEXT_STATE)[lane];
        for (size_t i = 0; i < stage->kept.count; i++) {
            run.live[i] = run.live[stage->kept.items[i]];
        }
        workspace_read_outputs(&workspace, lane, 0, (int32_t)stage->outcome.outputs.count,
                               run.live + stage->kept.count);
        set->runs[count] = run;
        count += workspace.is_active[lane] != 0;
    }
    set->count = count;
    return MDP_OK;
}

/* A terminal state pays its value and its measures, and the episode ends. */
static void leave_terminal_state(const ProgramSampler *sampler, Transition *transition,
                                 double discount) {
    const StateSpace *states = &sampler->model->states;
    size_t measure_count = (size_t)states->plan->quantity_count - 1;
    transition->reward = discount * states->terminal_values.items[transition->state];
    for (size_t i = 0; i < measure_count; i++) {
        transition->totals[TOTAL_FIRST_MEASURE + i] +=
            transition->weight * discount *
            states->terminal_measures.items[((size_t)transition->state * measure_count) + i];
    }
    transition->state = states->count;
}

static mdp_code sample_batch(const ProgramSampler *sampler, Transition *transitions, size_t count) {
    const StateSpace *states = &sampler->model->states;
    SCOPED_ARENA arena = {.context = sampler->context};
    RunSet set = {sampler, states->plan, .runs = ARENA_ARRAY(&arena, Run, count)};
    double *live = ARENA_ARRAY(&arena, double, count *MAX_LIVE_VALUES);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (Transition *transition = transitions; transition < transitions + count; transition++) {
        double discount = exp(-transition->totals[TOTAL_DECAY]);
        transition->reward = 0;
        if (state_space_is_terminal(states, transition->state)) {
            leave_terminal_state(sampler, transition, discount);
        } else {
            set.runs[set.count] =
                (Run){transition, rng_create((uint64_t)(transition->uniform * 0x1p53), 0), 0,
                      discount, live + ((size_t)set.count * MAX_LIVE_VALUES)};
            set.count++;
        }
    }
    RETURN_IF_ERROR(run_pair_kernel(&set));
    for (int32_t i = 0; i < set.plan->stage_count; i++) {
        RETURN_IF_ERROR(run_stage(&set, &set.plan->stages[i]));
    }
    for (const Run *run = set.runs; run < set.runs + set.count; run++) {
        int32_t next = state_find_by_code(states, (int32_t)run->next_code);
        run->transition->state = next != MDP_NONE ? next : states->count;
    }
    return MDP_OK;
}

static void sample_program(const TransitionSampler *base, Transition *transitions, size_t count) {
    const ProgramSampler *sampler = (const ProgramSampler *)base;
    size_t lane_count = (size_t)plan_get_min_lane_count(&sampler->model->program->plan);
    mdp_code code = *sampler->code;
    for (size_t first = 0; code == MDP_OK && first < count; first += lane_count) {
        code = sample_batch(sampler, transitions + first,
                            count - first < lane_count ? count - first : lane_count);
    }
    for (size_t i = 0; code != MDP_OK && i < count; i++) {
        *sampler->code = code;
        transitions[i].state = sampler->model->states.count;
        transitions[i].reward = 0;
    }
}

ProgramSampler program_sampler_create(const mdp_context *context, const mdp_program_model *model,
                                      int32_t period, _Atomic mdp_code *code) {
    int32_t total_count = TOTAL_FIRST_MEASURE + model->program->ir.info.measure_count;
    return (ProgramSampler){{sample_program, total_count}, context, model, period, code};
}
