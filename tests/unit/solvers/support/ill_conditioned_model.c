#include "tests/unit/solvers/support/ill_conditioned_model.h"

#include "core/templates/model_writer.h"

#include <math.h>
#include <string.h>

typedef enum {
    REWARDS_INTEGER, /* many exact ties */
    REWARDS_CONTINUOUS,
    REWARDS_REACHABILITY, /* 0, except a positive reward on ending */
    REWARD_STYLE_COUNT,
} RewardStyle;

typedef struct {
    Rng *rng;
    SmallModel model;
    RewardStyle reward_style;
    bool only_costs_in_cycles;
    int regular_states; /* the states before the sink, if there is one */
    /* Probabilities of features, for each successor or pair. */
    double done_probability, rare_probability, zero_reward_probability, rescale_probability;
} Generator;

static double sample_power_of_ten(Rng *rng, int min_exponent, int max_exponent) {
    return pow(10, min_exponent + rng_next_index(rng, max_exponent - min_exponent + 1));
}

/* Returns `probability` in a fraction `frequency` of the calls, and 0 in the others. */
static double sample_feature(Rng *rng, double frequency, double probability) {
    return sample_bernoulli(rng, frequency) ? probability : 0;
}

/* Mostly does not go to an earlier state, so that not every state reaches every other. */
static int generate_successor(const Generator *generator, int state) {
    if (sample_bernoulli(generator->rng, generator->done_probability)) {
        return generator->model.states;
    }
    int first = sample_bernoulli(generator->rng, 0.4) ? state : 0;
    return first + rng_next_index(generator->rng, generator->regular_states - first);
}

static void generate_row(const Generator *generator, int state, double *row) {
    static const double PROBABILITIES[] = {0.25, 0.25, 0.1, 1.0 / 3};
    Rng *rng = generator->rng;
    double remaining = 1;
    for (int count = rng_next_index(rng, 3); count > 0; count--) {
        double probability = sample_bernoulli(rng, generator->rare_probability)
                                 ? sample_power_of_ten(rng, -9, -3)
                                 : SAMPLE_ELEMENT(rng, PROBABILITIES);
        row[generate_successor(generator, state)] += probability;
        remaining -= probability;
    }
    row[generate_successor(generator, state)] += remaining;
}

static double generate_reward(const Generator *generator, bool can_end) {
    Rng *rng = generator->rng;
    if (sample_bernoulli(rng, generator->zero_reward_probability)) {
        return 0;
    }
    double unit = sample_bernoulli(rng, generator->rescale_probability)
                      ? sample_power_of_ten(rng, -9, 12)
                      : generator->model.unit;
    if (generator->reward_style == REWARDS_REACHABILITY) {
        return can_end ? unit : 0;
    }
    double reward = generator->reward_style == REWARDS_INTEGER ? rng_next_index(rng, 5) - 2
                                                               : (2 * rng_next_uniform(rng)) - 1;
    return unit * (generator->only_costs_in_cycles && !can_end ? -fabs(reward) : reward);
}

static void generate_state(Generator *generator, int state) {
    SmallModel *model = &generator->model;
    model->terminal[state] =
        state > 0 && sample_bernoulli(generator->rng, generator->done_probability);
    model->terminal_value[state] = generate_reward(generator, true);
    for (int action = 0; !model->terminal[state] && action < model->actions; action++) {
        double *row = model->probability[state][action];
        generate_row(generator, state, row);
        model->reward[state][action] = generate_reward(generator, row[model->states] > 0);
        model->available[state][action] = action == 0 || sample_bernoulli(generator->rng, 0.9);
    }
}

/* Makes the last state a sink with the given reward, and lets some other pairs risk entering it. */
static void add_sink(Generator *generator, double reward, bool is_absorbing) {
    SmallModel *model = &generator->model;
    int sink = generator->regular_states;
    model->available[sink][0] = true;
    model->reward[sink][0] = reward;
    model->probability[sink][0][is_absorbing ? sink : model->states] = 1;
    for (int pair = 0; pair < sink * model->actions; pair++) {
        double risk =
            sample_feature(generator->rng, 0.25, sample_power_of_ten(generator->rng, -9, 0));
        risk = risk > 0 && sample_bernoulli(generator->rng, 0.5) ? 1 : risk;
        double *row = model->probability[pair / model->actions][pair % model->actions];
        for (int next = 0; next <= model->states; next++) {
            row[next] *= 1 - risk;
        }
        row[sink] = risk;
    }
}

/* Copies one action over another, and perturbs the reward of some pairs. */
static void add_near_ties(Rng *rng, int state, SmallModel *model) {
    int source = rng_next_index(rng, model->actions);
    int target = rng_next_index(rng, model->actions);
    if (sample_bernoulli(rng, 0.5)) {
        memmove(model->probability[state][target], model->probability[state][source],
                sizeof model->probability[state][source]);
        model->reward[state][target] = model->reward[state][source];
    }
    double perturbation = sample_feature(rng, 0.6, sample_power_of_ten(rng, -15, -3));
    model->reward[state][target] *=
        sample_bernoulli(rng, 0.5) ? 1 + perturbation : 1 - perturbation;
}

static void negate_rewards(SmallModel *model) {
    for (int state = 0; state < model->states; state++) {
        model->terminal_value[state] = 0 - model->terminal_value[state];
        for (int action = 0; action < model->actions; action++) {
            model->reward[state][action] = 0 - model->reward[state][action];
        }
    }
}

static Generator create_generator(Rng *rng, mdp_criterion criterion) {
    Generator generator = {.rng = rng};
    SmallModel *model = &generator.model;
    model->states = 2 + rng_next_index(rng, MAX_SMALL_STATES - 1);
    model->actions = model->states == MAX_SMALL_STATES ? 2 : 2 + rng_next_index(rng, 2);
    model->minimize = sample_bernoulli(rng, 0.5);
    model->share_rows = sample_bernoulli(rng, 0.5);
    model->unit = sample_bernoulli(rng, 0.5) ? sample_power_of_ten(rng, -9, 12) : 1;
    generator.regular_states = model->states - sample_bernoulli(rng, 0.5);
    generator.reward_style = rng_next_index(rng, REWARD_STYLE_COUNT);
    generator.only_costs_in_cycles = criterion == MDP_TOTAL && sample_bernoulli(rng, 0.85);
    bool needs_end = criterion == MDP_TOTAL || generator.reward_style == REWARDS_REACHABILITY;
    generator.done_probability = sample_feature(rng, needs_end ? 1 : 0.3, 0.2);
    generator.rare_probability = sample_feature(rng, 0.5, 0.5);
    generator.zero_reward_probability = sample_feature(rng, 0.3, 0.5);
    generator.rescale_probability = sample_feature(rng, 0.4, 0.3);
    return generator;
}

SmallModel ill_conditioned_model_generate(Rng *rng, mdp_criterion criterion) {
    Generator generator = create_generator(rng, criterion);
    SmallModel *model = &generator.model;
    for (int state = 0; state < generator.regular_states; state++) {
        generate_state(&generator, state);
    }
    if (generator.regular_states < model->states) {
        double penalty = sample_bernoulli(rng, 0.25) ? INFINITY : sample_power_of_ten(rng, 6, 12);
        add_sink(&generator, -penalty, sample_bernoulli(rng, criterion == MDP_TOTAL ? 0.3 : 0.7));
    }
    bool has_near_ties = sample_bernoulli(rng, 0.5);
    for (int state = 0; has_near_ties && state < generator.regular_states; state++) {
        add_near_ties(rng, state, model);
    }
    if (model->minimize) {
        negate_rewards(model);
    }
    return *model;
}

/* Redirects each transition to two replicas, which are at most `max_offset` after `replica`. */
static int32_t write_replica_row(Rng *rng, const SmallModel *model, const double *row,
                                 int32_t replica, int32_t max_offset, ModelWriter *writer) {
    for (int half = 0; half < 2; half++) {
        for (int next = 0; next <= model->states; next++) {
            int32_t offset = (replica + rng_next_index(rng, max_offset + 1)) * model->states;
            int32_t entry =
                writer_add_outcome(writer, (offset + next) % writer->data.states, row[next] / 2);
            writer->data.outcome_done[entry] = next == model->states;
        }
    }
    return writer_finish_row(writer);
}

mdp_model *replicate_model(Rng *rng, const SmallModel *model, int32_t replica_count) {
    static const mdp_context CONTEXT = {};
    int32_t states = replica_count * model->states;
    double pairs = (double)states * model->actions;
    ModelCapacity size = {states,
                          model->actions,
                          pairs,
                          pairs,
                          2 * MAX_SMALL_SIZE * pairs,
                          .terminal = true,
                          .terminal_value = true,
                          .outcome_done = true};
    ModelWriter writer;
    mdp_error error;
    REQUIRE(writer_open(&CONTEXT, size, &writer, &error) == MDP_OK, "out of memory");
    writer.data.minimize = model->minimize;
    int32_t max_offset =
        sample_bernoulli(rng, 0.5) ? 1 : replica_count; /* a ring, or an expander */
    for (int32_t state = 0; state < states; state++) {
        int original = state % model->states;
        writer.data.terminal[state] = model->terminal[original];
        writer.data.terminal_value[state] = model->terminal_value[original];
        for (int action = 0; action < model->actions; action++) {
            if (model->available[original][action]) {
                int32_t row = write_replica_row(rng, model, model->probability[original][action],
                                                state / model->states, max_offset, &writer);
                writer_add_pair(&writer, state, action, row, model->reward[original][action]);
            }
        }
    }
    mdp_model *result = nullptr;
    mdp_code code = writer_build_model(&writer, &result, &error);
    REQUIRE(code == MDP_OK, "the builder gave code %d", code);
    return result;
}
