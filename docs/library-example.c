/* Solves the forest problem with libmdp: each year, let the trees grow or cut them down.
 *
 *     cc library-example.c $(pkg-config --cflags --libs mdp) -o forest && ./forest */
#include <mdp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WAIT, CUT, ACTIONS };
enum { STATES = 3, PAIRS = STATES * ACTIONS };

static const int32_t pair_state[PAIRS] = {0, 0, 1, 1, 2, 2};
static const int32_t pair_action[PAIRS] = {WAIT, CUT, WAIT, CUT, WAIT, CUT};
static const double reward[PAIRS] = {0, 0, 0, 1, 4, 2};
/* Pair i's successors are entries row_start[i] up to row_start[i + 1]. */
static const int32_t row_start[PAIRS + 1] = {0, 2, 3, 5, 6, 8, 9};
static const int32_t next[] = {0, 1, 0, 0, 2, 0, 0, 2, 0};
static const double probability[] = {0.1, 0.9, 1, 0.1, 0.9, 1, 0.1, 0.9, 1};

static const mdp_context context = {0}; /* one thread, no limits */

static void fail(const char *message) {
    fprintf(stderr, "forest: %s\n", message);
    exit(EXIT_FAILURE);
}

/* The builder takes its arrays over, so they must come from mdp_allocate. */
static void *copy(const void *array, size_t bytes) {
    void *block = mdp_allocate(&context, bytes, 1);
    if (!block) {
        fail("out of memory");
    }
    return memcpy(block, array, bytes);
}

int main(void) {
    if (!mdp_initialize()) {
        fail("this OpenBLAS is unsafe under threads");
    }
    mdp_model_data data = {
        .states = STATES,
        .actions = ACTIONS,
        .pairs = PAIRS,
        .rows = PAIRS,
        .pair_state = copy(pair_state, sizeof pair_state),
        .pair_action = copy(pair_action, sizeof pair_action),
        .reward = copy(reward, sizeof reward),
        .row_start = copy(row_start, sizeof row_start),
        .next = copy(next, sizeof next),
        .probability = copy(probability, sizeof probability),
    };
    mdp_error error;
    mdp_model *model = NULL;
    if (mdp_model_build(&context, &data, &model, &error) != MDP_OK) {
        fail(error.faults[0].message);
    }

    const mdp_model *models[] = {model};
    mdp_problem problem = {
        .models = models, .model_count = 1, .criterion = MDP_DISCOUNTED, .discount = 0.9};
    mdp_settings settings = {.tolerance = 1e-9};
    mdp_result result;
    if (mdp_solve(&context, &problem, &settings, &result, &error) != MDP_OK) {
        fail(error.faults[0].message);
    }
    if (result.status != MDP_CONVERGED) {
        fail("stopped before reaching the tolerance");
    }
    for (int state = 0; state < STATES; state++) {
        printf("age %d: %s, worth %.3f\n", state, result.policy[state] == CUT ? "cut" : "wait",
               result.value[state]);
    }
    mdp_result_free(&result);
    mdp_model_free(model);
    return EXIT_SUCCESS;
}
