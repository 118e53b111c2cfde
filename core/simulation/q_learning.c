/* Q-learning: after each sampled step, Q += rate * (reward + discount * max Q' - Q). On a policy's
 * model, which has one action per state, this is TD(0). The transition probabilities are used only
 * to sample steps and to compute the residual at checkpoints. */
#include "core/simulation/q_learning.h"

#include "core/base/error.h"
#include "core/bellman/explicit_operator.h"
#include "core/graph/proper_policy.h"
#include "core/linalg/vector.h"
#include "core/model/convert.h"
#include "core/model/policy.h"
#include "core/simulation/rng.h"
#include "core/solvers/monitor.h"

enum {
    DEFAULT_STEPS = 100000,
    TRAJECTORY_COUNT = 16,  /* interleaved, so that their cache misses overlap */
    RESTART_INTERVAL = 100, /* steps of one trajectory */

    CHECKPOINT_COUNT = 100,
    MAX_CHECKPOINT_INTERVAL = 1 << 22, /* steps, unless a checkpoint costs more than that */
};

typedef struct {
    ProgressMonitor *monitor;
    const mdp_model *model;
    double discount;
    const TransitionSampler *sampler;
    BellmanOperator *bellman;
    Rng rng;
    double *q, *visits; /* [pairs] */
    double *value;      /* [size] the maximum Q of each state */
    int32_t *policy;    /* [size] the first pair that attains it */
    int32_t *starts;    /* [start_count] the nonterminal states */
    int32_t start_count;
    int32_t state[TRAJECTORY_COUNT];
    int64_t steps;
    /* For checkpoints. */
    double *previous_value, *backed_up;
    int32_t *previous_policy, *greedy;
} Learner;

static void update_greedy_pair(Learner *learner, int32_t state, int32_t pair) {
    const double *q = learner->q;
    int32_t best = learner->policy[state];
    if (pair == best && q[pair] < learner->value[state]) {
        best = learner->model->first_pair[state];
        for (int32_t other = best + 1; other < learner->model->first_pair[state + 1]; other++) {
            best = q[other] > q[best] ? other : best;
        }
    } else if (q[pair] > q[best] || (q[pair] == q[best] && pair < best)) {
        best = pair;
    }
    learner->policy[state] = best;
    learner->value[state] = q[best];
}

static void choose_pair(Learner *learner, int64_t step, Transition *transition) {
    const mdp_model *model = learner->model;
    Rng *rng = &learner->rng;
    int32_t *state = &learner->state[step % TRAJECTORY_COUNT];
    if (step / TRAJECTORY_COUNT % RESTART_INTERVAL == 0 || state_is_terminal(model, *state)) {
        *state = learner->starts[rng_next_index(rng, learner->start_count)];
    }
    int32_t first = model->first_pair[*state];
    int32_t pairs[] = {learner->policy[*state],
                       first + rng_next_index(rng, model->first_pair[*state + 1] - first)};
    int32_t pair = pairs[rng_next_uniform(rng) < learner->monitor->settings->exploration];
    __builtin_prefetch(learner->q + pair);
    __builtin_prefetch(learner->visits + pair);
    *transition = (Transition){.uniform = rng_next_uniform(rng), .choice = pair, .state = *state};
}

static void update_q(Learner *learner, const Transition *transition) {
    double fixed_rate = learner->monitor->settings->learning_rate;
    double rate =
        fixed_rate > 0 ? fixed_rate : powf((float)++learner->visits[transition->choice], -0.7F);
    double target = transition->reward + learner->discount * learner->value[transition->state];
    int32_t *state = &learner->state[learner->steps++ % TRAJECTORY_COUNT];
    learner->q[transition->choice] += rate * (target - learner->q[transition->choice]);
    update_greedy_pair(learner, *state, transition->choice);
    *state = transition->state;
}

/* Advances each of the next `count` trajectories by one step. */
static void step_trajectories(Learner *learner, int count) {
    Transition transitions[TRAJECTORY_COUNT];
    for (int i = 0; i < count; i++) {
        choose_pair(learner, learner->steps + i, &transitions[i]);
    }
    learner->sampler->sample(learner->sampler, transitions, (size_t)count);
    for (int i = 0; i < count; i++) {
        __builtin_prefetch(learner->value + transitions[i].state);
        __builtin_prefetch(learner->policy + transitions[i].state);
        __builtin_prefetch(learner->model->first_pair + transitions[i].state);
    }
    for (int i = 0; i < count; i++) {
        update_q(learner, &transitions[i]);
    }
}

static mdp_code run_until_step(Learner *learner, int64_t end) {
    learner->steps = learner->start_count > 0 ? learner->steps : end;
    while (learner->steps < end) {
        int64_t count = end - learner->steps < SAMPLING_POLL_INTERVAL ? end - learner->steps
                                                                      : SAMPLING_POLL_INTERVAL;
        RETURN_IF_ERROR(check_cancellation(&learner->monitor->context, 16 * (size_t)count));
        for (; count > 0; count -= TRAJECTORY_COUNT) {
            step_trajectories(learner, count < TRAJECTORY_COUNT ? (int)count : TRAJECTORY_COUNT);
        }
    }
    return MDP_OK;
}

/* Computes the residual and error bound of the learned values with one exact backup. */
static mdp_code record_checkpoint(Learner *learner, mdp_result *result, mdp_error *error) {
    const mdp_model *model = learner->model;
    ReductionStats change = learner->bellman->methods->back_up(learner->bellman, learner->value, 0,
                                                               learner->greedy, learner->backed_up);
    RETURN_IF_ERROR(value_check(model, &change, learner->backed_up, error));
    result->iterations = learner->steps;
    result->residual = reduction_get_norm(&change);
    double rounding =
        bellman_bound_rounding(learner->bellman, change.max_abs_value + result->residual);
    result->error_bound = compute_discounted_bound(learner->discount, result->residual + rounding);
    ReductionStats value_change = vector_diff_and_copy(&learner->monitor->context, model->size,
                                                       learner->value, learner->previous_value);
    mdp_trace_entry entry = {.iteration = learner->steps,
                             .residual = result->residual,
                             .error_bound = result->error_bound,
                             .value_change = reduction_get_norm(&value_change)};
    for (int32_t state = 0; state < model->size; state++) {
        entry.policy_changes += learner->policy[state] != learner->previous_policy[state];
        learner->previous_policy[state] = learner->policy[state];
    }
    return monitor_record_iteration(learner->monitor, entry, learner->bellman, learner->value,
                                    learner->policy);
}

static mdp_code run_learning(Learner *learner, mdp_result *result, mdp_error *error) {
    const mdp_settings *settings = learner->monitor->settings;
    int64_t steps = settings->steps > 0 ? settings->steps : DEFAULT_STEPS;
    if (settings->max_iterations > 0 && settings->max_iterations < steps) {
        steps = settings->max_iterations;
    }
    double uniform_interval =
        min_double(ceil((double)steps / CHECKPOINT_COUNT), MAX_CHECKPOINT_INTERVAL);
    int64_t interval = (int64_t)max_double(uniform_interval, (double)learner->bellman->work / 4);
    result->status = MDP_ITERATION_LIMIT;
    while (learner->steps < steps && result->status == MDP_ITERATION_LIMIT) {
        int64_t end = steps - learner->steps < interval ? steps : learner->steps + interval;
        if (run_until_step(learner, end) == MDP_STOPPED) {
            result->status = learner->monitor->stop_reason;
        }
        RETURN_IF_ERROR(record_checkpoint(learner, result, error));
    }
    result->value = value_export(learner->monitor->caller, learner->model, learner->value);
    return result->value ? MDP_OK : MDP_OUT_OF_MEMORY;
}

/* Q starts at 0, except in terminal states, whose values are known. */
static mdp_code initialize_learner(Learner *learner, Arena *arena) {
    const mdp_model *model = learner->model;
    size_t size = (size_t)model->size;
    learner->q = ARENA_ZEROS(arena, double, model->first_pair[size]);
    learner->visits = ARENA_ZEROS(arena, double, model->first_pair[size]);
    learner->value = ARENA_ZEROS(arena, double, size);
    learner->previous_value = ARENA_ZEROS(arena, double, size);
    learner->backed_up = ARENA_ARRAY(arena, double, size);
    learner->policy = ARENA_ARRAY(arena, int32_t, size);
    learner->previous_policy = ARENA_ARRAY(arena, int32_t, size);
    learner->greedy = ARENA_ARRAY(arena, int32_t, size);
    learner->starts = ARENA_ARRAY(arena, int32_t, size);
    RETURN_IF_ERROR(arena_get_status(arena));
    RETURN_IF_ERROR(explicit_operator_create(arena->context, model, model->reward,
                                             learner->discount, false, &learner->bellman));
    for (int32_t state = 0; state < model->size; state++) {
        int32_t first = model->first_pair[state];
        learner->policy[state] = learner->previous_policy[state] = learner->greedy[state] = first;
        if (state_is_terminal(model, state)) {
            learner->previous_value[state] = learner->value[state] = learner->q[first] =
                model->reward[first];
        } else {
            learner->starts[learner->start_count++] = state;
        }
    }
    return learner->bellman->methods->create_sampler(learner->bellman, arena, &learner->sampler);
}

/* At discount 1, a state that cannot reach a zero-reward end component has no finite value. */
static mdp_code validate_finite_values(Arena *arena, const mdp_model *model, mdp_error *error) {
    int32_t *proper_policy = ARENA_ARRAY(arena, int32_t, model->size);
    bool *is_zero_recurrent = ARENA_ARRAY(arena, bool, model->size);
    RETURN_IF_ERROR(arena->failed ? MDP_OUT_OF_MEMORY
                                  : find_proper_policy(arena->context, model, proper_policy,
                                                       is_zero_recurrent));
    mdp_code code = MDP_OK;
    for (int32_t state = 0; state < model->states; state++) {
        if (proper_policy[state] == MDP_NONE) {
            code = error_add_at(error, MDP_UNBOUNDED_VALUE, nullptr,
                                "from it the process may continue forever with nonzero rewards",
                                state, MDP_NONE);
        }
    }
    return code;
}

static mdp_code export_policy_and_q(const Learner *learner, mdp_result *result) {
    const mdp_context *context = learner->monitor->caller;
    const mdp_model *model = learner->model;
    size_t pairs = (size_t)model->first_pair[model->size];
    bool include_optimal = learner->monitor->settings->include & MDP_INCLUDE_OPTIMAL_ACTIONS;
    result->policy = bellman_export_policy(learner->bellman, learner->policy);
    result->q = mdp_allocate(context, pairs, sizeof(double));
    result->optimal = include_optimal ? mdp_allocate(context, pairs, sizeof(bool)) : nullptr;
    if (!result->policy || !result->q || (include_optimal && !result->optimal)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t state = 0; state < model->size; state++) {
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            result->q[pair] = model->sense * learner->q[pair] + 0.0;
            if (include_optimal) {
                result->optimal[pair] = learner->q[pair] == learner->value[state];
            }
        }
    }
    return MDP_OK;
}

mdp_code q_learning_run(const mdp_context *context, const mdp_problem *problem,
                        const mdp_policy *policy, const mdp_settings *settings, mdp_result *result,
                        mdp_error *error) {
    if (problem->criterion != MDP_DISCOUNTED && problem->criterion != MDP_TOTAL) {
        return error_report(error, MDP_INVALID_ARGUMENT, policy ? "method" : "criterion",
                            "learning from samples needs the discounted or the total criterion");
    }
    ProgressMonitor monitor;
    monitor_start(&monitor, context, settings);
    SCOPED_ARENA arena = {.context = &monitor.context};
    PeriodIterator periods = {.context = &monitor.context, .problem = problem, .policy = policy};
    mdp_code code = period_iterator_seek(&periods, 0, &(bool){}, error);
    Learner learner = {&monitor, periods.model, problem->discount,
                       .rng = rng_create(settings->seed, 0)};
    if (code == MDP_OK && problem->criterion == MDP_TOTAL) {
        code = validate_finite_values(&arena, periods.model, error);
    }
    code = code == MDP_OK ? initialize_learner(&learner, &arena) : code;
    code = code == MDP_OK ? run_learning(&learner, result, error) : code;
    code = code == MDP_OK && !policy ? export_policy_and_q(&learner, result) : code;
    result->method = policy ? MDP_TD0 : MDP_Q_LEARNING;
    monitor_finish(&monitor, result);
    bellman_destroy(&learner.bellman);
    period_iterator_free(&periods);
    return code;
}
