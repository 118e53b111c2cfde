/* Runs whole requests with a failure injected at each allocation and at each cancellation poll. */
#include "api/api.h"

#include <check.h>
#include <jansson.h>
#include <stdcountof.h>
#include <string.h>

#define FOREST                                                                                     \
    "\"P\":[[[0.1,0.9,0],[0.1,0,0.9],[0.1,0,0.9]],[[1,0,0],[1,0,0],[1,0,0]]],"                     \
    "\"R\":[[0,0],[0,1],[4,2]],\"states\":[\"a\",\"b\\n\",\"c\"],\"discount\":0.9"

#define PROGRAM                                                                                    \
    "\"program\":[\"n = parameter()\",\"x = state(['b', 'c'])\",\"a = decision(range(n[0]))\","    \
    "\"cost(a)\",\"x = uniform(['b', 'c'])\"],\"parameters\":{\"n\":[2]},\"discount\":0.9"

#define INVENTORY                                                                                  \
    "\"template\":\"inventory\",\"discount\":0.9,\"parameters\":{\"demand\":{\"pmf\":[0.5,0.5]},"  \
    "\"unmet_demand\":\"lost\",\"holding_cost\":1,\"shortage_cost\":4}"

static const char *const REQUESTS[] = {
    "{" FOREST ",\"id\":7,\"at\":[\"c\"],\"initial_policy\":[1,1,1],\"start\":\"a\",\"include\":"
    "\"q,optimal_actions,policy_chain,condition,occupancy,trace_values,sparse_model\"}",
    "{" FOREST ",\"horizon\":3}",
    "{" FOREST ",\"task\":\"validate\"}",
    "{" FOREST ",\"task\":\"evaluate\",\"policy\":[0,1,0]}",
    "{" FOREST ",\"task\":\"verify\",\"value\":[1,2,3],\"policy\":[0,1,0]}",
    "{" FOREST ",\"task\":\"learn\",\"steps\":50}",
    "{" FOREST ",\"task\":\"simulate\",\"start_distribution\":[0.5,0.5,0],\"episodes\":3,"
    "\"policies\":[{\"policy\":[1,1,1]},{\"policy\":\"optimal\"},{\"policy\":\"random\"}]}",
    "{" PROGRAM ",\"initial_policy\":{\"a\":\"0\"},\"include\":\"q,marginals,sparse_model\"}",
    "{" PROGRAM ",\"task\":\"evaluate\",\"at\":[{\"x\":\"c\"}],\"policy_probabilities\":"
    "{\"{\\\"x\\\":\\\"b\\\"}\":[{\"action\":{\"a\":1},\"probability\":1}],"
    "\"{\\\"x\\\":\\\"c\\\"}\":[{\"action\":{\"a\":0},\"probability\":1}]}}",
    "{" INVENTORY "}",
};
enum { REQUEST_COUNT = countof(REQUESTS) };

static const ApiLimits LIMITS = {.max_body = 1 << 20, .max_depth = 16};

/* Fails the reservation at which `reservations` reaches 0, and cancels once `polls` does. */
typedef struct {
    mdp_budget budget;
    size_t held;
    long reservations, polls;
} FailingBudget;

static bool reserve_bytes(mdp_budget *budget, size_t bytes) {
    FailingBudget *failing = (FailingBudget *)budget;
    bool granted = failing->reservations-- != 0;
    failing->held += granted ? bytes : 0;
    return granted;
}

static void release_bytes(mdp_budget *budget, size_t bytes) {
    ((FailingBudget *)budget)->held -= bytes;
}

static bool should_stop(void *user, size_t work) {
    (void)work;
    FailingBudget *failing = user;
    failing->polls -= failing->polls > 0;
    return failing->polls == 0;
}

static mdp_context create_context(FailingBudget *failing, long reservations, long polls) {
    *failing = (FailingBudget){{reserve_bytes, release_bytes}, 0, reservations, polls};
    return (mdp_context){.user = failing, .should_stop = should_stop, .budget = &failing->budget};
}

static void run_stages(const mdp_context *context, const ApiRequest *request, ApiEncoding encoding,
                       ApiResponse *response) {
    TaskContext *task = nullptr;
    if (api_parse(context, request, &task, response) == API_OK &&
        api_build(task, response) == API_OK && api_execute(task, context, 0, response) == API_OK) {
        api_encode(task, encoding, response);
    }
    api_free_task(task);
}

static void run_request(const mdp_context *context, const char *body, ApiEncoding encoding,
                        ApiResponse *response) {
    ApiRequest request = {
        .body = (char *)body, .length = strlen(body), .keep_body = true, .limits = LIMITS};
    run_stages(context, &request, encoding, response);
}

/* Frees a response, which must be JSON and its budget's last allocation. Returns its status. */
static int consume_response(ApiResponse *response, const FailingBudget *failing) {
    json_t *body =
        json_loadb(response->body.data, response->body.length, JSON_REJECT_DUPLICATES, nullptr);
    ck_assert_msg(json_is_object(body), "%s", response->body.data);
    json_decref(body);
    ck_assert(response->out_of_memory == (response->status == 413));
    ck_assert_pstr_eq(response->status == 422 ? response->code : "not_converged", "not_converged");
    int status = response->status;
    api_response_free(response);
    ck_assert_uint_eq(failing->held, 0);
    return status;
}

START_TEST(each_allocation_failure_is_too_large_and_leaks_nothing) {
    FailingBudget failing;
    for (long granted = 0;; granted++) {
        mdp_context context = create_context(&failing, granted, -1);
        ApiResponse response;
        run_request(&context, REQUESTS[_i], API_ENCODE_JSON, &response);
        int status = consume_response(&response, &failing);
        if (failing.reservations >= 0) {
            ck_assert_int_eq(status, 200);
            break;
        }
        ck_assert_msg(status == 413 || status == 200, "%d after %ld", status, granted);
    }
}
END_TEST

START_TEST(each_cancellation_is_not_converged_and_leaks_nothing) {
    FailingBudget failing;
    for (long polls = 1;; polls++) {
        mdp_context context = create_context(&failing, -1, polls);
        ApiResponse response;
        run_request(&context, REQUESTS[_i], API_ENCODE_JSON, &response);
        int status = consume_response(&response, &failing);
        if (failing.polls > 0) {
            ck_assert_int_eq(status, 200);
            break;
        }
        ck_assert_msg(status == 422 || status == 200, "%d after %ld", status, polls);
    }
}
END_TEST

START_TEST(a_cancelled_result_is_encoded_only_if_requested) {
    FailingBudget failing;
    size_t partial_count = 0;
    ApiRequest request = {.body = (char *)REQUESTS[0],
                          .length = strlen(REQUESTS[0]),
                          .keep_body = true,
                          .drop_if_stopped = _i,
                          .limits = LIMITS};
    for (long polls = 1; polls == 1 || failing.polls == 0; polls++) {
        mdp_context context = create_context(&failing, -1, polls);
        ApiResponse response;
        run_stages(&context, &request, API_ENCODE_JSON, &response);
        partial_count += strstr(response.body.data, "\"partial\":") != nullptr;
        int status = consume_response(&response, &failing);
        ck_assert(!request.drop_if_stopped || status == (failing.polls == 0 ? 422 : 200));
    }
    ck_assert((partial_count == 0) == request.drop_if_stopped);
}
END_TEST

START_TEST(a_built_task_outlives_its_body_and_context) {
    FailingBudget failing;
    mdp_context *first = mdp_allocate(&(mdp_context){0}, 1, sizeof *first);
    *first = create_context(&failing, -1, -1);
    size_t length = strlen(REQUESTS[_i]);
    ApiRequest request = {.body =
                              memcpy(mdp_allocate(first, length + 1, 1), REQUESTS[_i], length + 1),
                          .length = length,
                          .limits = LIMITS};
    ApiResponse response;
    TaskContext *task = nullptr;
    ck_assert_int_eq(api_parse(first, &request, &task, &response), API_OK);
    ck_assert_int_eq(api_build(task, &response), API_OK);
    api_response_free(&response);
    mdp_free(first);
    mdp_context second = {.budget = &failing.budget};
    ck_assert_int_eq(api_execute(task, &second, 1.5, &response), API_OK);
    ck_assert_int_eq(api_encode(task, API_ENCODE_JSON, &response), API_OK);
    api_free_task(task);
    ck_assert_ptr_nonnull(strstr(response.body.data, "\"queue\":1.5"));
    ck_assert_int_eq(consume_response(&response, &failing), 200);
}
END_TEST

typedef struct {
    const Buffer *stored;
    size_t bytes_read;
} MemorySource;

static bool read_memory(void *user, size_t offset, size_t length, Buffer *buffer) {
    MemorySource *source = user;
    ck_assert_uint_le(offset + length, source->stored->length);
    buffer_append(buffer, source->stored->data + offset, length);
    source->bytes_read += length;
    return true;
}

/* `at` may be nullptr. Returns the number of bytes read. */
static size_t read_stored(const mdp_context *context, const Buffer *stored, const char *at,
                          ApiResponse *response) {
    MemorySource source = {stored, 0};
    ApiRequest query = {.options = &(ApiOption){"at", at}, .option_count = at != nullptr};
    *response = (ApiResponse){.status = 200};
    api_read_result(context, &(ApiResultSource){stored->length, read_memory, &source}, &query,
                    response);
    return source.bytes_read;
}

/* A state of each request. */
static const char *get_state_name(int request) {
    if (strstr(REQUESTS[request], "program")) {
        return "{\"x\":\"c\"}";
    }
    return request == REQUEST_COUNT - 1 ? "1" : "c";
}

START_TEST(a_stored_result_reads_back_as_the_same_json) {
    const mdp_context *context = &UNBUDGETED_CONTEXT;
    ApiRequest request = {.body = (char *)REQUESTS[_i],
                          .length = strlen(REQUESTS[_i]),
                          .keep_body = true,
                          .limits = LIMITS};
    TaskContext *task = nullptr;
    ApiResponse json;
    ApiResponse stored = {};
    ck_assert(api_parse(context, &request, &task, &json) == API_OK &&
              api_build(task, &json) == API_OK && api_execute(task, context, 0, &json) == API_OK &&
              api_encode(task, API_ENCODE_JSON, &json) == API_OK &&
              api_encode(task, API_ENCODE_STORED, &stored) == API_OK);
    api_free_task(task);
    ApiResponse full;
    ApiResponse selected;
    ApiResponse imported;
    read_stored(context, &stored.body, nullptr, &full);
    read_stored(context, &stored.body, get_state_name(_i), &selected);
    bool is_program = strstr(REQUESTS[_i], "program"); /* which store format 1 never held */
    read_stored(context, &json.body, is_program ? nullptr : get_state_name(_i), &imported);
    ck_assert_str_eq(full.body.data, json.body.data);
    ck_assert_int_eq(selected.status, 200);
    if (!is_program) {
        ck_assert_str_eq(selected.body.data, imported.body.data);
    }
    ApiResponse *responses[] = {&json, &stored, &full, &selected, &imported};
    for (size_t i = 0; i < countof(responses); i++) {
        api_response_free(responses[i]);
    }
}
END_TEST

START_TEST(selecting_states_reads_a_bounded_number_of_bytes) {
    static const char *const BODIES[][2] = {
        {"{\"template\":\"forest\",\"parameters\":{\"states\":50000},\"horizon\":4}", "49999,7"},
        {"{\"template\":\"inventory\",\"parameters\":{\"demand\":{\"pmf\":[0.5,0.5]},"
         "\"unmet_demand\":\"backorder\",\"holding_cost\":1,\"shortage_cost\":4,"
         "\"max_backlog\":20000,\"max_stock\":5,\"max_order\":2},\"horizon\":4,\"include\":"
         "\"q\"}",
         "-15000,3"},
    };
    ApiResponse stored;
    ApiResponse selected;
    run_request(&UNBUDGETED_CONTEXT, BODIES[_i][0], API_ENCODE_STORED, &stored);
    ck_assert_msg(stored.body.length > 1 << 20, "%s", stored.body.data);
    ck_assert_uint_lt(read_stored(&UNBUDGETED_CONTEXT, &stored.body, BODIES[_i][1], &selected),
                      40000);
    ck_assert_msg(selected.status == 200, "%s", selected.body.data);
    api_response_free(&selected);
    api_response_free(&stored);
}
END_TEST

START_TEST(storing_and_selecting_survive_each_allocation_failure) {
    int request = _i / 2;
    ApiEncoding encoding = _i % 2 ? API_ENCODE_STORED : API_ENCODE_JSON;
    FailingBudget failing = {.reservations = -1};
    for (long granted = 0; failing.reservations < 0; granted++) {
        mdp_context context = create_context(&failing, granted, -1);
        ApiResponse response;
        run_request(&context, REQUESTS[request], encoding, &response);
        if (response.status == 200 && (_i % 2 || !strstr(REQUESTS[request], "program"))) {
            ApiResponse stored = response;
            read_stored(&context, &stored.body, get_state_name(request), &response);
            api_response_free(&stored);
        }
        int status = consume_response(&response, &failing);
        ck_assert(status == 200 || (status == 413 && failing.reservations < 0));
    }
}
END_TEST

/* The sanitizers detect any access out of bounds. */
START_TEST(a_corrupt_stored_result_gives_json_or_an_error) {
    ApiResponse stored;
    int request = _i < 4 ? 0 : REQUEST_COUNT - 3;
    run_request(&UNBUDGETED_CONTEXT, REQUESTS[request], API_ENCODE_STORED, &stored);
    for (size_t i = 0; i < stored.body.length; i++) {
        Buffer truncated = {.data = stored.body.data, .length = i};
        stored.body.data[i] ^= 0x55;
        ApiResponse response;
        read_stored(&UNBUDGETED_CONTEXT, _i % 2 ? &truncated : &stored.body,
                    _i & 2 ? get_state_name(request) : nullptr, &response);
        stored.body.data[i] ^= 0x55;
        json_t *json =
            json_loadb(response.body.data, response.body.length, JSON_ALLOW_NUL, nullptr);
        ck_assert_msg(json_is_object(json), "at byte %zu", i);
        json_decref(json);
        api_response_free(&response);
    }
    api_response_free(&stored);
}
END_TEST

Suite *test_suite(void) {
    TCase *cases = tcase_create("pipeline");
    tcase_add_loop_test(cases, each_allocation_failure_is_too_large_and_leaks_nothing, 0,
                        REQUEST_COUNT);
    tcase_add_loop_test(cases, each_cancellation_is_not_converged_and_leaks_nothing, 0,
                        REQUEST_COUNT);
    tcase_add_loop_test(cases, a_built_task_outlives_its_body_and_context, 0, REQUEST_COUNT);
    tcase_add_loop_test(cases, a_cancelled_result_is_encoded_only_if_requested, 0, 2);
    tcase_add_loop_test(cases, a_stored_result_reads_back_as_the_same_json, 0, REQUEST_COUNT);
    tcase_add_loop_test(cases, selecting_states_reads_a_bounded_number_of_bytes, 0, 2);
    tcase_add_loop_test(cases, storing_and_selecting_survive_each_allocation_failure, 0,
                        2 * REQUEST_COUNT);
    tcase_add_loop_test(cases, a_corrupt_stored_result_gives_json_or_an_error, 0, 8);
    Suite *suite = suite_create("pipeline");
    suite_add_tcase(suite, cases);
    return suite;
}
