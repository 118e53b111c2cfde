/* The builder and every template under allocation failures and cancellation. */
#include "core/templates/templates.h"
#include "tests/unit/solvers/support/fault_injection.h"
#include "tests/unit/solvers/support/random_problem.h"

enum { MAX_FAULT_RUNS = 1000, PERIODS = 3 };

static OperationResult digest_model(mdp_code code, mdp_model *model) {
    OperationResult outcome = {.code = code};
    if (code == MDP_OK) {
        size_t entries = (size_t)model->rows.start[model->rows.count];
        digest_array(&outcome, model->reward, (size_t)model->first_pair[model->size],
                     sizeof(double));
        digest_array(&outcome, model->rows.probability, entries, sizeof(double));
        mdp_model_free(model);
    }
    return outcome;
}

static void inject_faults(Operation *operation, const void *argument) {
    REQUIRE(operation(&DEFAULT_CONTEXT, argument).code == MDP_OK,
            "the operation fails without an injected fault");
    inject_allocation_failures(operation, argument, MAX_FAULT_RUNS);
    inject_cancellations(operation, argument, MAX_FAULT_RUNS);
}

static OperationResult build_small_model(const mdp_context *context, const void *small_model) {
    mdp_model *model = nullptr;
    mdp_code code = small_model_try_build(context, small_model, &model);
    return digest_model(code, model);
}

static OperationResult build_forest(const mdp_context *context, const void *forest) {
    mdp_model *model = nullptr;
    mdp_error error;
    mdp_code code = mdp_forest_build(context, forest, &model, &error);
    return digest_model(code, model);
}

static OperationResult build_random(const mdp_context *context, const void *random) {
    mdp_model *model = nullptr;
    mdp_error error;
    mdp_code code = mdp_random_build(context, random, &model, &error);
    return digest_model(code, model);
}

static OperationResult build_gridworld(const mdp_context *context, const void *world) {
    mdp_model *model = nullptr;
    mdp_place *places = nullptr;
    mdp_error error;
    mdp_code code = mdp_gridworld_build(context, world, &model, &places, &error);
    mdp_free(places);
    return digest_model(code, model);
}

static OperationResult build_racetrack(const mdp_context *context, const void *track) {
    mdp_model *model = nullptr;
    mdp_place *places = nullptr;
    mdp_error error;
    mdp_code code = mdp_racetrack_build(context, track, &model, &places, &error);
    mdp_free(places);
    return digest_model(code, model);
}

static OperationResult summarize_uniform_policy(const mdp_context *context, const mdp_shop *shop,
                                                const mdp_problem *problem) {
    enum { MAX_PAIRS = 4000 };
    static double probabilities[MAX_PAIRS];
    const mdp_model *model = problem->models[problem->model_count - 1];
    REQUIRE(model->states * shop->actions <= MAX_PAIRS, "the shop is too large");
    for (int32_t state = 0; state < model->states; state++) {
        int32_t count = model->first_pair[state + 1] - model->first_pair[state];
        for (int32_t action = 0; action < shop->actions; action++) {
            probabilities[state * shop->actions + action] = action < count ? 1.0 / count : 0;
        }
    }
    mdp_inventory_summary summary;
    mdp_error error;
    OperationResult outcome = {
        .code = mdp_inventory_summarize(
            context, shop, problem, &(mdp_policy){nullptr, probabilities, 1}, &summary, &error)};
    if (outcome.code == MDP_OK) {
        digest_array(&outcome, &summary.cost_per_period, 1, sizeof(double));
        mdp_free(summary.reorder_point);
        mdp_free(summary.order_up_to);
    }
    return outcome;
}

static OperationResult build_inventory(const mdp_context *context, const void *argument) {
    const mdp_inventory *inventory = argument;
    mdp_model *models[PERIODS] = {0};
    mdp_shop shop;
    mdp_error error;
    mdp_code code = mdp_inventory_build(context, inventory, models, &shop, &error);
    if (code != MDP_OK) {
        return (OperationResult){.code = code};
    }
    int32_t periods = inventory->periods;
    mdp_problem problem = {(const mdp_model *const *)models, periods ? periods : 1,
                           periods ? MDP_FINITE : MDP_AVERAGE, 1, periods};
    OperationResult outcome = summarize_uniform_policy(context, &shop, &problem);
    for (int period = 0; period < PERIODS; period++) {
        mdp_model_free(models[period]);
    }
    mdp_shop_free(&shop);
    return outcome;
}

static void check_small_model(Rng *rng) {
    SmallModel small_model = small_model_generate(rng, MDP_TOTAL);
    inject_faults(build_small_model, &small_model);
}

START_TEST(builder) {
    run_property(check_small_model, _i, 20);
}

START_TEST(simple_templates) {
    inject_faults(build_forest, &(mdp_forest){20000, 4, 2, 0.1});
    inject_faults(build_random, &(mdp_random){200, 2, MDP_NONE, 1});
    inject_faults(build_gridworld, &(mdp_gridworld){{2, 4, ".#.HSC.G"}, -1, 5, -9, 0.2});
    inject_faults(build_racetrack, &(mdp_racetrack){{2, 4, "S..FS.#F"}, 2, 0.1});
}

START_TEST(inventories) {
    ck_assert(mdp_initialize());
    const mdp_demand demands[PERIODS] = {
        {.mean = 4, .variance = 2}, {.mean = 3, .variance = 3}, {(double[]){0.5, 0, 0.5}, 3, 0, 0}};
    mdp_inventory inventory = {
        demands,          .holding_cost = 1,      .shortage_cost = 9,    .salvage_value = 0.5,
        .pack_size = 10,  .min_order = MDP_NONE,  .max_order = MDP_NONE, .lead_time = 1,
        .max_stock = 130, .max_backlog = MDP_NONE};
    inject_faults(build_inventory, &inventory);
    inventory.periods = PERIODS;
    inject_faults(build_inventory, &inventory);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("building");
    suite_add_property(suite, "builder", builder);
    TCase *templates = tcase_create("templates");
    tcase_add_test(templates, simple_templates);
    tcase_add_test(templates, inventories);
    suite_add_tcase(suite, templates);
    return suite;
}
