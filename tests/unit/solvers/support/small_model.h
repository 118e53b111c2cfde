/* Random models with many edge cases, small enough to enumerate their policies. */
#pragma once

#include "core/mdp.h"
#include "tests/unit/solvers/support/property_test.h"

enum { MAX_SMALL_STATES = 6, MAX_SMALL_ACTIONS = 3, MAX_SMALL_SIZE = MAX_SMALL_STATES + 1 };

typedef struct {
    int states, actions;
    bool minimize;
    bool share_rows;           /* equal rows reach the builder as one */
    bool has_rare_transitions; /* so mixing may take thousands of steps */
    double unit;               /* of the rewards */
    bool terminal[MAX_SMALL_STATES];
    double terminal_value[MAX_SMALL_STATES];
    bool available[MAX_SMALL_STATES][MAX_SMALL_ACTIONS];
    double reward[MAX_SMALL_STATES][MAX_SMALL_ACTIONS];
    double probability[MAX_SMALL_STATES][MAX_SMALL_ACTIONS]
                      [MAX_SMALL_SIZE]; /* index `states` ends the episode */
} SmallModel;

/* Under MDP_TOTAL, rewards are chosen so that most models have finite values. */
SmallModel small_model_generate(Rng *rng, mdp_criterion criterion);
/* Another period for the same states, actions, terminal states and objective. */
SmallModel small_model_vary(Rng *rng, const SmallModel *small_model);
mdp_code small_model_try_build(const mdp_context *context, const SmallModel *small_model,
                               mdp_model **model);
mdp_model *small_model_build(const SmallModel *small_model);
/* Prints a SmallModel as the model fields of a request. */
void small_model_print(const void *subject);

/* An available action for each state; MDP_NONE in terminal ones. */
void small_model_generate_actions(Rng *rng, const SmallModel *small_model, int32_t *actions);
/* probabilities[states][actions] */
void small_model_generate_probabilities(Rng *rng, const SmallModel *small_model,
                                        double *probabilities);
