#include "api/model/forms/reward_table.h"

#include "api/model/forms/table_locations.h"
#include "api/model/forms/table_names.h"

#include <math.h>

/* The model's indices, with MDP_NONE for a column that `rewards` does not have. */
typedef struct {
    int32_t state, action, next;
} RewardKey;

static RewardKey create_key(const Table *table, size_t run, size_t row, unsigned columns) {
    return (RewardKey){
        table->state_indices[table->runs[run].state],
        columns & COLUMN_BIT(COLUMN_ACTION) ? table->action_indices[table->runs[run].action]
                                            : MDP_NONE,
        columns & COLUMN_BIT(COLUMN_NEXT) ? table->state_indices[table->next[row]] : MDP_NONE,
    };
}

static Name convert_key(const RewardKey *key) {
    return (Name){(const char *)key, sizeof *key, 0};
}

/* Adds each row's key to `keys`, so that a key's index is its row. */
static bool index_rewards(const ModelReader *reader, const Table *rewards, Names *keys) {
    const bool *terminal = reader->data.terminal;
    for (size_t run = 0; run < rewards->run_count; run++) {
        for (size_t row = (size_t)rewards->runs[run].start; row < table_get_run_end(rewards, run);
             row++) {
            RewardKey key = create_key(rewards, run, row, rewards->columns);
            int32_t index = names_add(reader->context, keys, convert_key(&key));
            CHECK_ALLOCATION(reader->errors, index != MDP_NONE);
            if ((size_t)index != row) {
                return report_located_error(reader, ERROR_DUPLICATE_PAIR,
                                            locate_table_row(reader, rewards, run, row), key.state,
                                            key.action,
                                            "an earlier row has the same names. If the two amounts "
                                            "add up, give their sum in one row; if they are for "
                                            "different actions or next states, add that column.");
            }
            if (isnan(rewards->reward[row]) && !(terminal && terminal[key.state])) {
                return report_located_error(
                    reader, ERROR_NOT_FINITE, locate_table_row(reader, rewards, run, row),
                    key.state, key.action,
                    "the reward is null, NaN, empty or too large. Give a finite number.");
            }
            RETURN_UNLESS(poll_cancellation(reader, row));
        }
    }
    return true;
}

static bool assign_rewards(const ModelReader *reader, Table *transitions, const Table *rewards,
                           const Names *keys) {
    CHECK_ALLOCATION(reader->errors,
                     RESIZE(reader->context, transitions->reward, transitions->count));
    for (size_t run = 0; run < transitions->run_count; run++) {
        size_t start = (size_t)transitions->runs[run].start;
        int32_t index = MDP_NONE;
        for (size_t row = start; row < table_get_run_end(transitions, run); row++) {
            if (row == start || rewards->columns & COLUMN_BIT(COLUMN_NEXT)) {
                RewardKey key = create_key(transitions, run, row, rewards->columns);
                index = names_find_exact(keys, convert_key(&key));
            }
            transitions->reward[row] = index == MDP_NONE ? 0 : rewards->reward[index];
            RETURN_UNLESS(poll_cancellation(reader, row));
        }
    }
    return true;
}

static bool record_unpaid_rewards(ModelReader *reader, const Table *transitions,
                                  const Table *rewards) {
    double *unpaid =
        allocate_zeroed(reader->context, (size_t)reader->model->states.count, sizeof(double));
    CHECK_ALLOCATION(reader->errors, unpaid);
    for (size_t run = 0; run < rewards->run_count; run++) {
        double *reward = &unpaid[rewards->state_indices[rewards->runs[run].state]];
        for (size_t row = (size_t)rewards->runs[run].start; row < table_get_run_end(rewards, run);
             row++) {
            *reward = isfinite(rewards->reward[row]) && rewards->reward[row] != 0
                          ? rewards->reward[row]
                          : *reward;
        }
    }
    for (size_t run = 0; run < transitions->run_count; run++) {
        unpaid[transitions->state_indices[transitions->runs[run].state]] = 0;
    }
    reader->unpaid_rewards = unpaid;
    return true;
}

bool join_reward_table(ModelReader *reader, Table *transitions, Table *rewards) {
    if (transitions->reward) {
        return STAGE_ERROR(
            reader, "rewards", ERROR_AMBIGUOUS_INPUT,
            "Both transitions and rewards have rewards. If they add up, give their sum in one of "
            "the tables; otherwise remove the column or the table that should not count.");
    }
    if (rewards->count == 0) {
        return STAGE_ERROR(reader, "rewards", ERROR_SHAPE_MISMATCH,
                           "rewards has no rows. Give at least one.");
    }
    [[gnu::cleanup(names_free)]] Names keys = {};
    transitions->columns |= rewards->columns & REWARD_COLUMNS;
    return map_table_names(reader, rewards) && index_rewards(reader, rewards, &keys) &&
           assign_rewards(reader, transitions, rewards, &keys) &&
           record_unpaid_rewards(reader, transitions, rewards);
}
