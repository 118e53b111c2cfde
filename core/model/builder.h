/* State shared by the steps of mdp_model_build. Pair and row indices refer to the input data. */
#pragma once

#include "core/base/arena.h"
#include "core/base/compensated_sum.h"
#include "core/base/error.h"
#include "core/base/parallel_range.h"
#include "core/base/tuning.h"

constexpr int32_t INVALID_ROW = -1;

typedef struct {
    int32_t length; /* after canonicalization, excluding the done probability; or INVALID_ROW */
    uint32_t hash : 30;
    uint32_t used : 1; /* by an active pair */
    uint32_t normalized : 1;
} RowInfo;

typedef struct {
    const mdp_context *context;
    mdp_model_data *data;
    mdp_model *model;
    mdp_error *error;
    Arena arena;
    double sense;
    int32_t *order;      /* [pairs] sorted by state, then action; nullptr if the input is sorted */
    bool *is_active;     /* [pairs] available, in a state that is not terminal */
    bool *is_terminal;   /* [states] terminal, or without actions and entered only by ending */
    bool *is_infinite;   /* [states + 1] every reward is the worst infinity; also terminal */
    double *row_reward;  /* [rows] the expected outcome reward, or nullptr */
    RowInfo *row_info;   /* [rows + 1] the extra row ends the episode with probability 1 */
    int32_t *input_pair; /* [pairs of the model] MDP_NONE in a terminal state */
    /* Copies of the input rows, made only if the outcome rewards within some row differ. */
    _Atomic bool rewards_vary;
    int32_t *input_next;
    double *input_probability, *input_done;
} Builder;

static inline int32_t get_sorted_pair(const Builder *builder, int32_t rank) {
    return builder->order ? builder->order[rank] : rank;
}

static inline int32_t get_pair_row(const mdp_model_data *data, int32_t pair) {
    return data->pair_row ? data->pair_row[pair] : pair;
}

/* The probability that `row` ends the episode. `done` may be nullptr. */
static inline double get_done_probability(const double *done, int32_t row) {
    return done ? done[row] : 0;
}

/* An active pair's expected reward, in the caller's sign. */
static inline double builder_get_pair_reward(const Builder *builder, int32_t pair) {
    double reward = builder->data->reward ? builder->data->reward[pair] : 0;
    if (!builder->row_reward) {
        return reward;
    }
    return flush_rounding_error(reward + builder->row_reward[get_pair_row(builder->data, pair)],
                                fabs(reward));
}

/* Polls for cancellation in a serial loop. The step's work is reported when it ends. */
static inline mdp_code builder_poll(const Builder *builder, int32_t index) {
    return (index + 1) % BUILD_POLL_INTERVAL == 0 ? check_cancellation(builder->context, 0)
                                                  : MDP_OK;
}

/* Processes rows [first, end), on any thread. */
typedef void RowRangeFunction(Builder *builder, int32_t first, int32_t end);
/* Processes all rows in parallel blocks of about equal work, polling for cancellation. */
mdp_code builder_for_each_row(Builder *builder, RowRangeFunction *run);

/* The steps, in order. */
mdp_code builder_validate_structure(Builder *builder);
mdp_code builder_compute_row_rewards(Builder *builder);
mdp_code builder_sort_pairs(Builder *builder);
mdp_code builder_mark_active_pairs(Builder *builder);
mdp_code builder_canonicalize_rows(Builder *builder);
mdp_code builder_validate_pairs(Builder *builder);
mdp_code builder_store_pairs(Builder *builder);
mdp_code builder_store_outcomes(Builder *builder);
mdp_code builder_share_rows(Builder *builder);
