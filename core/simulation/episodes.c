/* Simulates the episodes of a policy, and records the path of the first. */
#include "core/base/error.h"
#include "core/simulation/plan.h"
#include "core/simulation/rng.h"

#include <float.h>
#include <math.h>
#include <string.h>

static constexpr int32_t MAX_PATH_LENGTH = 1000;

typedef struct {
    Rng transition_rng, action_rng; /* separate, so that sampling actions does not shift outcomes */
    double total;
    double *totals; /* the sampler's */
    int32_t state;  /* `states` once the episode has ended */
} EpisodeState;

/* Steps [first_step, end_step) of a batch of episodes. */
typedef struct {
    const SimulationPlan *plan;
    EpisodeState *episodes;
    size_t count;
    int64_t first_step, end_step;
    double weight;          /* the cumulative discount at first_step */
    _Atomic bool is_active; /* some episode may continue after end_step */
} StepRange;

static EpisodeState start_episode(const SimulationPlan *plan, int64_t index) {
    EpisodeState episode = {.transition_rng = rng_create(plan->seed, 2 * (uint64_t)index),
                            .action_rng = rng_create(plan->seed, 2 * (uint64_t)index + 1)};
    episode.state = categorical_sample(&plan->start, 0, rng_next_uniform(&episode.transition_rng));
    return episode;
}

static inline void choose_pair(const DecisionRule *rule, EpisodeState *episode,
                               Transition *transition) {
    transition->state = episode->state;
    transition->totals = episode->totals;
    transition->choice = rule->pair ? rule->pair[episode->state]
                                    : categorical_sample(&rule->choices, episode->state,
                                                         rng_next_uniform(&episode->action_rng));
    transition->uniform = rng_next_uniform(&episode->transition_rng);
}

static void sample_transitions(const SimulationPlan *plan, int64_t step, Transition *transitions,
                               size_t count) {
    const TransitionSampler *sampler = plan->samplers[problem_get_model_index(plan->problem, step)];
    sampler->sample(sampler, transitions, count);
}

/* Advances each active episode by one step. Returns false if none is active. */
static bool step_episodes(const SimulationPlan *plan, int64_t step, double weight,
                          EpisodeState *episodes, size_t count) {
    const DecisionRule rule = *plan_get_rule(plan, step);
    int32_t states = plan->states;
    EpisodeState *active[MAX_SAMPLE_BATCH];
    Transition transitions[MAX_SAMPLE_BATCH];
    size_t active_count = 0;
    for (EpisodeState *episode = episodes; episode < episodes + count; episode++) {
        if (episode->state < states) {
            active[active_count] = episode;
            transitions[active_count].weight = weight;
            choose_pair(&rule, episode, &transitions[active_count++]);
        }
    }
    sample_transitions(plan, step, transitions, active_count);
    for (size_t i = 0; i < active_count; i++) {
        active[i]->total += weight * transitions[i].reward;
        active[i]->state = transitions[i].state;
    }
    return active_count > 0;
}

static void run_block(void *argument, size_t block) {
    StepRange *range = argument;
    size_t first = block * MAX_SAMPLE_BATCH;
    size_t count =
        range->count - first < MAX_SAMPLE_BATCH ? range->count - first : MAX_SAMPLE_BATCH;
    double weight = range->weight;
    for (int64_t step = range->first_step; step < range->end_step && weight >= DBL_MIN; step++) {
        if (!step_episodes(range->plan, step, weight, range->episodes + first, count)) {
            return;
        }
        weight *= range->plan->problem->discount;
    }
    range->is_active = true;
}

/* Runs a batch until its episodes end or the cumulative discount underflows. */
static mdp_code run_batch(StepRange range, int64_t first_episode, double *totals, double *returns) {
    const SimulationPlan *plan = range.plan;
    size_t total_count = (size_t)plan->samplers[0]->total_count;
    memset(totals, 0, range.count * total_count * sizeof *totals);
    for (size_t i = 0; i < range.count; i++) {
        range.episodes[i] = start_episode(plan, first_episode + (int64_t)i);
        range.episodes[i].totals = totals + i * total_count;
    }
    int64_t stride = BATCH_POLL_STEPS / (int64_t)range.count;
    while (range.end_step < plan->steps && range.weight >= DBL_MIN && range.is_active) {
        range.is_active = false;
        range.first_step = range.end_step;
        int64_t remaining = plan->steps - range.first_step;
        int64_t steps = remaining < stride ? remaining : stride;
        range.end_step += steps;
        RETURN_IF_ERROR(check_cancellation(plan->context, 4 * range.count * (size_t)steps));
        mdp_parallel_for(plan->context, (range.count + MAX_SAMPLE_BATCH - 1) / MAX_SAMPLE_BATCH,
                         run_block, &range);
        range.weight = pow(plan->problem->discount, (double)range.end_step);
    }
    double sense = plan->problem->models[0]->sense;
    for (size_t i = 0; i < range.count; i++) {
        const EpisodeState *episode = &range.episodes[i];
        double weight = range.weight * (total_count > 0 ? exp(-episode->totals[TOTAL_DECAY]) : 1);
        /* Adding 0 turns -0 into 0. */
        returns[i] = sense * (episode->total + weight * plan->final_value[episode->state]) + 0;
        for (size_t k = 0; k < total_count; k++) {
            plan->totals[k * (size_t)plan->episodes + (size_t)first_episode + i] =
                episode->totals[k];
        }
    }
    return MDP_OK;
}

/* Replays episode 0. A terminal state is a last step with no action and its value as reward. */
static mdp_code record_path(const SimulationPlan *plan, double *totals, mdp_returns *result) {
    int32_t max_length = plan->steps < MAX_PATH_LENGTH ? (int32_t)plan->steps : MAX_PATH_LENGTH;
    result->path = mdp_allocate(plan->context, (size_t)max_length, sizeof *result->path);
    if (!result->path) {
        return MDP_OUT_OF_MEMORY;
    }
    EpisodeState episode = start_episode(plan, 0);
    for (int32_t step = 0; step < max_length && episode.state < plan->states; step++) {
        const mdp_model *model = problem_get_model(plan->problem, step);
        Transition transition = {};
        episode.totals = memset(totals, 0, (size_t)plan->samplers[0]->total_count * sizeof *totals);
        choose_pair(plan_get_rule(plan, step), &episode, &transition);
        sample_transitions(plan, step, &transition, 1);
        result->path[result->path_length++] =
            (mdp_step){episode.state, model->action[transition.choice],
                       transition.state < model->states ? transition.state : MDP_END,
                       model->sense * transition.reward + 0};
        episode.state = transition.state;
    }
    return MDP_OK;
}

mdp_code simulate_episodes(const SimulationPlan *plan, double *returns, mdp_returns *result) {
    SCOPED_ARENA arena = {.context = plan->context};
    size_t batch_size = plan->episodes < BATCH_EPISODES ? (size_t)plan->episodes : BATCH_EPISODES;
    StepRange range = {plan, ARENA_ARRAY(&arena, EpisodeState, batch_size), .weight = 1,
                       .is_active = true};
    double *totals =
        ARENA_ARRAY(&arena, double, batch_size *(size_t)plan->samplers[0]->total_count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int64_t first = 0; first < plan->episodes; first += BATCH_EPISODES) {
        size_t remaining = (size_t)(plan->episodes - first);
        range.count = remaining < batch_size ? remaining : batch_size;
        RETURN_IF_ERROR(run_batch(range, first, totals, returns + first));
    }
    return record_path(plan, totals, result);
}
