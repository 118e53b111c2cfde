/* Reading models: cancellation at every poll, and bodies that release 1.0 stored. */
#include "api/api.h"
#include "api/base/json_writer.h"
#include "api/model/shared_model.h"

#include <check.h>
#include <sodium.h>
#include <stdcountof.h>

enum { STATE_COUNT = 4200, LONG_ROW_LENGTH = 70000 };

static void write_row(Buffer *text, const char *prefix, int state, int action, int next) {
    buffer_format(text, "%s%d,%d,%s%d,0.5,%d\n", prefix, state, action, prefix, next, next);
}

/* Unsorted pairs with nonconsecutive state numbers and rewards by outcome. */
static void write_table(Buffer *text, const char *prefix) {
    buffer_append_string(text, "state,action,next,probability,reward\n");
    for (int i = 0; i < 4 * STATE_COUNT; i++) {
        int state = i * 11 % STATE_COUNT;
        write_row(text, prefix, state * 3, i / STATE_COUNT % 2,
                  (state + i / STATE_COUNT) % STATE_COUNT * 3);
    }
}

static void write_long_row(Buffer *text) {
    buffer_append_string(text, "state,action,next,probability,reward\n1,0,1,1,0\n");
    for (int i = 0; i < LONG_ROW_LENGTH; i++) {
        buffer_format(text, "0,0,%d,%.17g,0\n", i % 2, 1.0 / LONG_ROW_LENGTH);
    }
}

static bool stop_after_polls(void *polls, size_t) {
    return --*(long *)polls <= 0;
}

/* The reader never polls after a cancelled poll, so it cannot have continued. */
START_TEST(reading_stops_at_the_first_cancelled_poll) {
    Buffer text = {.context = &UNBUDGETED_CONTEXT};
    if (_i < 2) {
        write_table(&text, _i == 0 ? "s" : "");
    } else {
        write_long_row(&text);
    }
    ApiRequest request = {
        .body = text.data, .length = text.length, .keep_body = true, .format = API_CSV};
    ApiModel *model = nullptr;
    for (long poll_limit = 1; !model; poll_limit += _i < 2 ? 1 : 40) {
        long polls = poll_limit;
        mdp_context context = {.user = &polls, .should_stop = stop_after_polls};
        ApiResponse response = {};
        model = api_model_read(&context, &request, &response);
        ck_assert(model ? polls > 0 && poll_limit > 20 : polls == 0);
        ck_assert_pstr_eq(model ? "not_converged" : response.code, "not_converged");
        api_response_free(&response);
    }
    api_model_release(model);
    buffer_free(&text);
}
END_TEST

/* Bodies that are now ambiguous, with the ids that release 1.0 gave them. */
static const struct {
    ApiFormat format;
    const char *body, *id;
} STORED_BODIES[] = {
    {API_CSV,
     "from,action,to,prob,reward\ndiscount,0.5\nx,go,x,1,99\nstate,action,next,probability,reward,"
     "note\nworn,go,Worn,1,1,12\" "
     "pipe\nWorn,go,worn\u00a0,1,2,\nworn\u00a0,go,*,1,3,\n*,go,1.10,1,4,\n1.1,go,1.1,0.5,0,\n1.10,"
     "go,1.1,0.5,0,\n",
     "1405db43231ae98e6794eef7758036b7455f0903a580e92a1feadef48e73c24f"},
    {API_JSON,
     "{\"transitions\":[[1,\"go\",\"1\",1,1],[\"1\",\"go\",\" a\",1,2],[\" "
     "a\",\"go\",1,1,50]],\"terminal_states\":[\" a\",\" a\"]}",
     "c9bb574b841556adddd8ff60a908985dc9dc4504604a76d365b8364b1d0bcd4d"},
};

START_TEST(reader_version_1_gives_the_released_id) {
    ApiRequest request = {.body = (char *)STORED_BODIES[_i].body,
                          .length = strlen(STORED_BODIES[_i].body),
                          .keep_body = true,
                          .format = STORED_BODIES[_i].format};
    ApiResponse response = {};
    ck_assert_ptr_null(api_model_read(&UNBUDGETED_CONTEXT, &request, &response));
    api_response_free(&response);
    request.reader_version = 1;
    ApiModel *model = api_model_read(&UNBUDGETED_CONTEXT, &request, &response);
    ck_assert_msg(model, "%s", response.body.data);
    unsigned char digest[32];
    char id[2 * sizeof digest + 1];
    api_model_compute_digest(model, digest);
    ck_assert_str_eq(sodium_bin2hex(id, sizeof id, digest, sizeof digest), STORED_BODIES[_i].id);
    api_model_release(model);
    api_response_free(&response);
}
END_TEST

Suite *test_suite(void) {
    TCase *cases = tcase_create("read");
    tcase_set_timeout(cases, 120);
    tcase_add_loop_test(cases, reading_stops_at_the_first_cancelled_poll, 0, 3);
    tcase_add_loop_test(cases, reader_version_1_gives_the_released_id, 0, countof(STORED_BODIES));
    Suite *suite = suite_create("read");
    suite_add_tcase(suite, cases);
    return suite;
}
