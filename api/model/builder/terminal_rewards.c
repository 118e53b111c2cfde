#include "api/model/builder/terminal_rewards.h"

#include <math.h>

static bool is_significant(double reward) {
    return isfinite(reward) && reward != 0;
}

/* Returns a pair's expected reward, exactly if its outcomes agree, or NaN if it is masked. */
static double compute_pair_reward(const mdp_model_data *data, int32_t pair) {
    if (data->available && !data->available[pair]) {
        return NAN;
    }
    if (!data->outcome_reward) {
        return data->reward ? data->reward[pair] : 0;
    }
    double mean = 0;
    double total = 0;
    for (int32_t entry = data->row_start[pair]; entry < data->row_start[pair + 1]; entry++) {
        double probability = data->probability[entry];
        if (probability > 0) {
            total += probability;
            mean += (data->outcome_reward[entry] - mean) * (probability / total);
        }
    }
    return total > 0 ? mean : NAN;
}

/* Whether `reward` is paid for each step, and not once on arrival: every available pair has
 * it. A model checker's sparse export has it only on the steps that take time, so in that form it
 * suffices that many non-terminal pairs do. */
static bool is_step_reward(const mdp_model_data *data, const ExplicitForm *form, double reward) {
    constexpr int32_t MIN_STEP_PAIRS = 100;
    constexpr double MIN_STEP_FRACTION = 0.01;
    bool is_uniform = true;
    int32_t step_count = 0;
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        double other = compute_pair_reward(data, pair);
        is_uniform = is_uniform && (!isfinite(other) || other == reward);
        step_count += other == reward && data->terminal && !data->terminal[data->pair_state[pair]];
    }
    return is_uniform || (form->kind == FORM_PAIRS && step_count >= MIN_STEP_PAIRS &&
                          step_count >= MIN_STEP_FRACTION * data->pairs);
}

static OwnedLocation locate_reward(const ModelReader *reader, const ExplicitForm *form,
                                   int32_t pair) {
    const mdp_model_data *data = &reader->data;
    if (pair == MDP_NONE || document_find_field(reader->document, "rewards")) {
        return (OwnedLocation){.pointer = document_format_pointer(reader->document, "rewards")};
    }
    mdp_fault fault = {MDP_NOT_FINITE,
                       .field = data->outcome_reward ? "outcome_reward" : "reward",
                       .state = data->pair_state[pair],
                       .action = data->pair_action[pair],
                       .pair = pair,
                       .entry = data->outcome_reward ? MDP_NONE : pair};
    return form->locate(reader, &fault);
}

typedef struct {
    const ModelReader *reader;
    const ExplicitForm *form;
    double step_reward; /* NaN if there is none */
    bool is_step_reward_known;
    int32_t reported_state;
} RewardCheck;

/* `pair` is MDP_NONE for a reward that `rewards` gives to a state without pairs. */
static void check_reward(RewardCheck *check, int32_t state, int32_t pair, double reward) {
    const ModelReader *reader = check->reader;
    if (!is_significant(reward) || state == check->reported_state) {
        return;
    }
    if (!check->is_step_reward_known) {
        check->is_step_reward_known = true;
        check->step_reward = is_step_reward(&reader->data, check->form, reward) ? reward : NAN;
    }
    if (reward == check->step_reward) {
        return;
    }
    check->reported_state = state;
    if (reader->errors->count >= MDP_MAX_FAULTS) {
        reader->errors->count++;
        return;
    }
    bool is_listed = reader->data.terminal && reader->data.terminal[state];
    report_located_error(
        reader, ERROR_AMBIGUOUS_INPUT, locate_reward(reader, check->form, pair), state, MDP_NONE,
        "the state is terminal, so its %s of %.15g would be ignored. If it is paid once on "
        "arrival, %s. If it should be ignored, add \"terminal_value\": {}.",
        reader->data.minimize ? "cost" : "reward", reward,
        is_listed ? "give it in terminal_value, an object from state to value, together with those "
                    "of all other terminal states"
                  : "add it to the done transitions that enter the state");
}

bool check_terminal_rewards(const ModelReader *reader, const ExplicitForm *form) {
    const mdp_model_data *data = &reader->data;
    if (form->kind == FORM_STORED || reader->document->is_legacy ||
        find_stage_field(reader, "terminal_value")) {
        return true;
    }
    RewardCheck check = {reader, form, .reported_state = MDP_NONE};
    for (int32_t pair = 0; data->terminal && pair < data->pairs; pair++) {
        if (data->terminal[data->pair_state[pair]]) {
            check_reward(&check, data->pair_state[pair], pair, compute_pair_reward(data, pair));
        }
    }
    /* Without done transitions, an unlisted state without pairs is the builder's error. */
    for (int32_t state = 0; reader->unpaid_rewards && state < data->states; state++) {
        if (data->outcome_done || (data->terminal && data->terminal[state])) {
            check_reward(&check, state, MDP_NONE, reader->unpaid_rewards[state]);
        }
    }
    return !errors_has_any(reader->errors);
}
