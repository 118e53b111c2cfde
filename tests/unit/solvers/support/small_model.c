#include "tests/unit/solvers/support/small_model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef enum {
    DETERMINISTIC,
    QUARTERS,
    TENTHS,
    ANY_PROBABILITIES,
    RARE_TRANSITIONS,
    ROW_STYLES
} RowStyle;
typedef enum { UNSTRUCTURED, CYCLIC, TRIANGULAR, TWO_CLASSES, SHAPES } Shape;
/* With POTENTIAL, cycles have rewards of both signs and often a gain of exactly 0. */
typedef enum { COSTS, POTENTIAL, INTEGERS, ANY_REWARDS, REWARD_STYLES } RewardStyle;

typedef struct {
    RowStyle rows;
    Shape shape;
    RewardStyle rewards;
    double done_probability, repeat_probability, unavailable_probability;
    double potential[MAX_SMALL_SIZE];
} Style;

static int generate_successor(Rng *rng, const SmallModel *small_model, const Style *style,
                              int state) {
    int any = rng_next_index(rng, small_model->states);
    if (sample_bernoulli(rng, style->done_probability)) {
        return small_model->states;
    }
    if (style->shape == UNSTRUCTURED || sample_bernoulli(rng, 0.1)) {
        return any;
    }
    if (style->shape == CYCLIC) {
        return (state + 1) % small_model->states;
    }
    if (style->shape == TRIANGULAR) {
        return any > state ? any : state;
    }
    return any % 2 == state % 2 ? any : state;
}

static void generate_row(Rng *rng, const SmallModel *small_model, const Style *style, int state,
                         double *row) {
    static const double RARE[] = {1e-2, 1e-3, 1e-4};
    double remaining = 1;
    int splits = style->rows == DETERMINISTIC ? 0 : rng_next_index(rng, 4);
    for (int split = 0; split < splits; split++) {
        double parts[] = {[QUARTERS] = 0.25,
                          [TENTHS] = 0.1 * (1 + rng_next_index(rng, 3)),
                          [ANY_PROBABILITIES] = remaining * (0.05 + 0.9 * rng_next_uniform(rng)),
                          [RARE_TRANSITIONS] = SAMPLE_ELEMENT(rng, RARE)};
        row[generate_successor(rng, small_model, style, state)] += parts[style->rows];
        remaining -= parts[style->rows];
    }
    row[generate_successor(rng, small_model, style, state)] += remaining;
}

/* Returns a maximized reward, before scaling by `unit`. */
static double generate_reward(Rng *rng, const SmallModel *small_model, const Style *style,
                              int state, const double *row) {
    double cost = sample_bernoulli(rng, 0.5) ? 0 : 1 + rng_next_index(rng, 2);
    if (style->rewards == COSTS) {
        return row[small_model->states] == 1 ? rng_next_index(rng, 5) - 2 : -cost;
    }
    if (style->rewards == POTENTIAL) {
        double reward = style->potential[state] - cost;
        for (int next = 0; next < small_model->states; next++) {
            reward -= row[next] * style->potential[next];
        }
        return fabs(reward) < 1e-9 ? 0 : reward;
    }
    return style->rewards == INTEGERS ? rng_next_index(rng, 4) - 2
                                      : 2 * rng_next_uniform(rng) - 1.2;
}

static void generate_state(Rng *rng, const Style *style, int state, SmallModel *small_model) {
    double unit = small_model->minimize ? -small_model->unit : small_model->unit;
    int always_available = rng_next_index(rng, small_model->actions);
    small_model->terminal_value[state] = unit * style->potential[state];
    for (int action = 0; action < small_model->actions; action++) {
        double *row = small_model->probability[state][action];
        memset(row, 0, sizeof small_model->probability[state][action]);
        int earlier = rng_next_index(rng, state * small_model->actions + action);
        if (state + action > 0 && sample_bernoulli(rng, style->repeat_probability)) {
            memcpy(row,
                   small_model->probability[earlier / small_model->actions]
                                           [earlier % small_model->actions],
                   sizeof small_model->probability[state][action]);
        } else {
            generate_row(rng, small_model, style, state, row);
        }
        small_model->reward[state][action] =
            unit * generate_reward(rng, small_model, style, state, row);
        small_model->available[state][action] =
            !small_model->terminal[state] &&
            (action == always_available || !sample_bernoulli(rng, style->unavailable_probability));
    }
}

static void generate_pairs(Rng *rng, mdp_criterion criterion, SmallModel *small_model) {
    static const double PROBABILITIES[] = {0, 0, 0.15, 0.4};
    bool is_bounded = criterion == MDP_TOTAL && sample_bernoulli(rng, 0.7);
    Style style = {0};
    style.rows = rng_next_index(rng, ROW_STYLES);
    small_model->has_rare_transitions = style.rows == RARE_TRANSITIONS;
    style.shape = rng_next_index(rng, SHAPES);
    style.rewards = rng_next_index(rng, is_bounded ? INTEGERS : REWARD_STYLES);
    style.done_probability = SAMPLE_ELEMENT(rng, PROBABILITIES);
    style.repeat_probability = 2 * SAMPLE_ELEMENT(rng, PROBABILITIES);
    style.unavailable_probability = SAMPLE_ELEMENT(rng, PROBABILITIES);
    for (int state = 0; state < small_model->states; state++) {
        style.potential[state] = rng_next_index(rng, 5) - 2;
    }
    for (int state = 0; state < small_model->states; state++) {
        generate_state(rng, &style, state, small_model);
    }
}

SmallModel small_model_generate(Rng *rng, mdp_criterion criterion) {
    static const double UNITS[] = {1, 1, 1, 1, 0.1, 1e-6, 1e7, 0x1p-300, 0x1p300};
    SmallModel small_model = {.states = 1 + rng_next_index(rng, MAX_SMALL_STATES)};
    small_model.actions =
        1 + rng_next_index(rng, small_model.states == MAX_SMALL_STATES ? 2 : MAX_SMALL_ACTIONS);
    small_model.minimize = sample_bernoulli(rng, 0.5);
    small_model.share_rows = sample_bernoulli(rng, 0.5);
    small_model.unit = SAMPLE_ELEMENT(rng, UNITS);
    double terminal_probability =
        sample_bernoulli(rng, criterion == MDP_TOTAL ? 0.6 : 0.25) ? 0.3 : 0;
    for (int state = 0; state < small_model.states; state++) {
        small_model.terminal[state] = sample_bernoulli(rng, terminal_probability);
    }
    generate_pairs(rng, criterion, &small_model);
    return small_model;
}

SmallModel small_model_vary(Rng *rng, const SmallModel *small_model) {
    SmallModel varied = *small_model;
    generate_pairs(rng, MDP_FINITE, &varied);
    return varied;
}

static void *copy_array(const void *source, int count, size_t size) {
    void *copy = mdp_allocate(&(mdp_context){0}, (size_t)count, size);
    REQUIRE(copy, "out of memory");
    return memcpy(copy, source, (size_t)count * size);
}

/* The first pair, counted over all states and actions, whose row is that of `pair`. */
static int find_first_equal_row(const SmallModel *small_model, int pair) {
    const double *row =
        small_model->probability[pair / small_model->actions][pair % small_model->actions];
    for (int other = 0; small_model->share_rows && other < pair; other++) {
        bool same = true;
        for (int next = 0; next <= small_model->states; next++) {
            same &= small_model->probability[other / small_model->actions]
                                            [other % small_model->actions][next] == row[next];
        }
        if (same) {
            return other;
        }
    }
    return pair;
}

mdp_code small_model_try_build(const mdp_context *context, const SmallModel *small_model,
                               mdp_model **model) {
    enum { PAIRS = MAX_SMALL_STATES * MAX_SMALL_ACTIONS };
    struct {
        int32_t state[PAIRS], action[PAIRS], row[PAIRS], start[PAIRS + 1],
            next[PAIRS * MAX_SMALL_STATES];
        double reward[PAIRS], done[PAIRS], probability[PAIRS * MAX_SMALL_STATES];
        bool available[PAIRS];
    } list = {0};
    int pairs = small_model->states * small_model->actions;
    int entries = 0;
    for (int pair = 0; pair < pairs; pair++) {
        int state = list.state[pair] = pair / small_model->actions;
        int action = list.action[pair] = pair % small_model->actions;
        list.row[pair] = find_first_equal_row(small_model, pair);
        list.reward[pair] = small_model->reward[state][action];
        list.available[pair] = small_model->available[state][action];
        list.done[pair] = small_model->probability[state][action][small_model->states];
        for (int next = 0; next < small_model->states; next++) {
            list.next[entries] = next;
            list.probability[entries] = small_model->probability[state][action][next];
            entries += list.probability[entries] > 0;
        }
        list.start[pair + 1] = entries;
    }
    mdp_model_data data = {
        .states = small_model->states,
        .actions = small_model->actions,
        .pairs = pairs,
        .rows = pairs,
        .pair_state = copy_array(list.state, pairs, sizeof(int32_t)),
        .pair_action = copy_array(list.action, pairs, sizeof(int32_t)),
        .pair_row =
            small_model->share_rows ? copy_array(list.row, pairs, sizeof(int32_t)) : nullptr,
        .reward = copy_array(list.reward, pairs, sizeof(double)),
        .available = copy_array(list.available, pairs, sizeof(bool)),
        .done = copy_array(list.done, pairs, sizeof(double)),
        .row_start = copy_array(list.start, pairs + 1, sizeof(int32_t)),
        .next = copy_array(list.next, entries, sizeof(int32_t)),
        .probability = copy_array(list.probability, entries, sizeof(double)),
        .terminal = copy_array(small_model->terminal, small_model->states, sizeof(bool)),
        .terminal_value =
            copy_array(small_model->terminal_value, small_model->states, sizeof(double)),
        .minimize = small_model->minimize,
    };
    mdp_error error;
    return mdp_model_build(context, &data, model, &error);
}

mdp_model *small_model_build(const SmallModel *small_model) {
    mdp_model *model = nullptr;
    mdp_code code = small_model_try_build(&(mdp_context){0}, small_model, &model);
    REQUIRE(code == MDP_OK, "the builder gave code %d", code);
    return model;
}

static void print_transitions(const SmallModel *small_model) {
    const char *comma = "";
    for (int pair = 0; pair < small_model->states * small_model->actions; pair++) {
        int state = pair / small_model->actions;
        int action = pair % small_model->actions;
        for (int next = 0; small_model->available[state][action] && next <= small_model->states;
             next++) {
            double probability = small_model->probability[state][action][next];
            double reward = small_model->reward[state][action];
            if (probability > 0) {
                const char *quote = isinf(reward) ? "\"" : "";
                fprintf(stderr, "%s[%d,%d,%d,%.17g,%s%.17g%s%s]", comma, state, action,
                        next % small_model->states, probability, quote, reward, quote,
                        next == small_model->states ? ",true" : "");
                comma = ",";
            }
        }
    }
}

void small_model_print(const void *subject) {
    const SmallModel *small_model = subject;
    fprintf(stderr, "{\"objective\":\"%s\",\"states\":[0", small_model->minimize ? "min" : "max");
    for (int state = 1; state < small_model->states; state++) {
        fprintf(stderr, ",%d", state);
    }
    fprintf(stderr, "],\"terminal_states\":[");
    for (int state = 0, listed = 0; state < small_model->states; state++) {
        if (small_model->terminal[state]) {
            fprintf(stderr, "%s%d", listed++ ? "," : "", state);
        }
    }
    fprintf(stderr, "],\"terminal_value\":[");
    for (int state = 0; state < small_model->states; state++) {
        fprintf(stderr, "%s%.17g", state ? "," : "", small_model->terminal_value[state]);
    }
    fprintf(stderr, "],\"transitions\":[");
    print_transitions(small_model);
    fprintf(stderr, "]}\n");
}

void small_model_generate_actions(Rng *rng, const SmallModel *small_model, int32_t *actions) {
    for (int state = 0; state < small_model->states; state++) {
        actions[state] = MDP_NONE;
        while (!small_model->terminal[state] &&
               (actions[state] == MDP_NONE || !small_model->available[state][actions[state]])) {
            actions[state] = rng_next_index(rng, small_model->actions);
        }
    }
}

void small_model_generate_probabilities(Rng *rng, const SmallModel *small_model,
                                        double *probabilities) {
    static const double PARTS[] = {0.5, 0.25, 0.25};
    memset(probabilities, 0,
           (size_t)small_model->states * (size_t)small_model->actions * sizeof(double));
    for (int part = 0; part < COUNT_OF(PARTS); part++) {
        int32_t actions[MAX_SMALL_STATES];
        small_model_generate_actions(rng, small_model, actions);
        for (int state = 0; state < small_model->states; state++) {
            probabilities[state * small_model->actions +
                          (small_model->terminal[state] ? 0 : actions[state])] += PARTS[part];
        }
    }
}
