#include "tests/fuzz/harness.h"

#include <float.h>
#include <math.h>

enum { MAX_MEMORY_BYTES = 8 << 20, MAX_WORK = 1 << 20 };

typedef struct {
    mdp_budget budget;
    size_t reserved_bytes, reservations, failing_reservation, work;
} FailingBudget;

static bool reserve_bytes(mdp_budget *budget, size_t bytes) {
    FailingBudget *tracker = (FailingBudget *)budget;
    bool granted = ++tracker->reservations != tracker->failing_reservation &&
                   bytes <= MAX_MEMORY_BYTES - tracker->reserved_bytes;
    tracker->reserved_bytes += granted ? bytes : 0;
    return granted;
}

static void release_bytes(mdp_budget *budget, size_t bytes) {
    ((FailingBudget *)budget)->reserved_bytes -= bytes;
}

static bool should_stop(void *user, size_t work) {
    FailingBudget *tracker = user;
    tracker->work += work;
    return tracker->work > MAX_WORK;
}

static void check_rows(const mdp_rows *rows, int32_t size, bool merged) {
    for (int32_t row = 0; row < rows->count; row++) {
        long double sum = 0;
        int32_t previous = -1;
        for (int32_t entry = rows->start[row]; entry < rows->start[row + 1]; entry++) {
            REQUIRE(rows->next[entry] > previous && rows->next[entry] < size);
            REQUIRE(rows->probability[entry] > 0);
            previous = merged ? rows->next[entry] : -1;
            sum += rows->probability[entry];
        }
        REQUIRE(fabsl(sum - 1) <= 2 * DBL_EPSILON);
    }
}

static void check_model(const mdp_model *model) {
    check_rows(&model->rows, model->size, true);
    check_rows(&model->outcomes, model->size, false);
    int32_t rows_used = 0;
    for (int32_t state = 0; state < model->size; state++) {
        REQUIRE(model->first_pair[state] < model->first_pair[state + 1]);
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            REQUIRE(mdp_model_pair(model, state, model->action[pair]) == pair);
            bool is_infinite_state =
                model->action[pair] == MDP_NONE && model->reward[pair] == -INFINITY;
            REQUIRE(model->action[pair] < model->actions);
            REQUIRE(isfinite(model->reward[pair]) || is_infinite_state);
            REQUIRE(model->row[pair] >= 0 && model->row[pair] <= rows_used);
            rows_used += model->row[pair] == rows_used;
        }
    }
    REQUIRE(rows_used == model->rows.count);
}

static void check_error_response(const ApiResponse *response) {
    json_t *body = json_loadb(response->body.data, response->body.length, JSON_ALLOW_NUL, nullptr);
    REQUIRE(response->status >= 400 && response->status < 500);
    REQUIRE(json_string_length(json_object_get(body, "detail")) > 0);
    json_decref(body);
}

static void read_and_check_model(const mdp_context *context, const void *request) {
    ApiResponse response = {};
    ApiModel *model = api_model_read(context, request, &response);
    if (model) {
        REQUIRE(response.status == 200);
    } else {
        check_error_response(&response);
    }
    for (int32_t i = 0; model && i < model->model_count; i++) {
        REQUIRE(model->models[i]->states == model->states.count);
        REQUIRE(model->models[i]->actions == model->actions.count);
        check_model(model->models[i]);
    }
    if (model) {
        api_model_compute_digest(model, (unsigned char[32]){});
    }
    api_model_release(model);
    api_response_free(&response);
}

static void build_task(const mdp_context *context, const void *request) {
    ApiResponse response;
    TaskContext *task = nullptr;
    if (api_parse(context, request, &task, &response) != API_OK ||
        api_build(task, &response) != API_OK) {
        check_error_response(&response);
    }
    api_free_task(task);
    api_response_free(&response);
}

void fuzz_under_budget(FuzzOperation *operation, const void *argument, size_t input_length) {
    size_t failing_reservation = 0;
    for (int run = 0; run < 2; run++) {
        FailingBudget tracker = {{reserve_bytes, release_bytes},
                                 .failing_reservation = failing_reservation};
        operation(&(mdp_context){&tracker, .should_stop = should_stop, .budget = &tracker.budget},
                  argument);
        REQUIRE(tracker.reserved_bytes == 0);
        failing_reservation =
            tracker.reservations > 0 ? 1 + input_length % tracker.reservations : 0;
    }
}

void fuzz_task_inputs(const ApiRequest *request) {
    fuzz_under_budget(build_task, request, request->length);
}

void fuzz_model(const ApiRequest *request) {
    fuzz_under_budget(read_and_check_model, request, request->length);
}

ApiRequest create_fuzz_request(ApiFormat format, const void *bytes, size_t length) {
    char *body = mdp_allocate(&UNBUDGETED_CONTEXT, length + 1, 1);
    REQUIRE(body);
    *(char *)mempcpy(body, bytes, length) = '\0';
    return (ApiRequest){.body = body,
                        .length = length,
                        .keep_body = true,
                        .format = format,
                        .limits = {.max_body = MAX_MEMORY_BYTES, .max_depth = 64}};
}
