/* Compiles and builds any text. What follows a NUL is a rule for the first decision. */
#include "core/mdp_program.h"
#include "tests/fuzz/harness.h"

#include <string.h>

static void check_error(const mdp_program_error *error, mdp_code code) {
    json_t *message = json_string(error->message); /* nullptr unless it is UTF-8 */
    REQUIRE(error->code == code && json_string_length(message) > 0);
    json_decref(message);
}

static void check_lookups(const mdp_program_model *model, const mdp_program_model_info *info) {
    const mdp_model *rows = info->problem.models[0];
    int32_t state = info->state_count / 2;
    int32_t action = rows->action[rows->first_pair[state]];
    mdp_value values[MDP_PROGRAM_MAX_VARIABLES];
    mdp_program_get_state(model, state, values);
    REQUIRE(mdp_program_find_state(model, values) == state);
    if (action != MDP_NONE) {
        mdp_program_get_action(model, action, values);
        REQUIRE(mdp_program_find_action(model, 0, state, values) == action);
    }
}

static void use_model(const mdp_context *context, const mdp_program *program,
                      const mdp_program_model *model, const char *expression) {
    const mdp_value *shape = &mdp_program_get_info(program)->action_shape;
    check_lookups(model, mdp_program_get_model_info(model));
    mdp_value item = {MDP_VALUE_STRING, .string = expression,
                      .key = shape->count > 0 ? shape->items[0].key : "a"};
    mdp_policy policy = {};
    mdp_program_error error;
    mdp_code code = mdp_program_evaluate_rule(
        context, model, &(mdp_value){MDP_VALUE_OBJECT, 1, .items = &item}, &policy, &error);
    if (code != MDP_OK) {
        check_error(&error, code);
    }
    mdp_returns returns;
    mdp_settings settings = {.steps = 2, .episodes = 3};
    if (mdp_program_simulate(context, model, &policy, 1, &settings, &returns, nullptr,
                             &(mdp_error){}) == MDP_OK) {
        mdp_returns_free(&returns, 1);
    }
    mdp_free((void *)policy.actions);
}

static void run_program(const mdp_context *context, const void *argument) {
    const char *text = argument;
    size_t length = strlen(text);
    bool is_finite = strstr(text, "period") || strstr(text, "terminal_");
    mdp_program_source source = {text, length, .horizon = is_finite ? 2 : 0};
    mdp_program_options options = {is_finite ? MDP_FINITE : MDP_DISCOUNTED, 0.9,
                                   length % 2 ? MDP_PROGRAM_STAGED : MDP_PROGRAM_EXPLICIT};
    mdp_program *program = nullptr;
    mdp_program_model *model = nullptr;
    mdp_program_error error;
    mdp_code code = mdp_program_compile(context, &source, &program, &error);
    code = code == MDP_OK ? mdp_program_build(context, program, &options, &model, &error) : code;
    if (code == MDP_OK) {
        use_model(context, program, model, text + length + 1);
    } else {
        check_error(&error, code);
    }
    mdp_program_model_free(model);
    mdp_program_free(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 2, 1);
    REQUIRE(text);
    fuzz_under_budget(run_program, memcpy(text, data, size), size);
    free(text);
    return 0;
}
