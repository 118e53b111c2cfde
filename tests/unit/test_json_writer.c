#include "api/base/json_writer.h"

#include <check.h>
#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdcountof.h>
#include <stdlib.h>

static const struct {
    const char *bytes, *json;
} STRINGS[] = {
    {"", "\"\""},
    {"a\"b\\c\n\t", "\"a\\\"b\\\\c\\n\\u0009\""},
    {"\xC3\xA9\xE2\x82\xAC\xF0\x9F\x8C\xB2", "\"\xC3\xA9\xE2\x82\xAC\xF0\x9F\x8C\xB2\""},
    {"cut \xE2\x82", "\"cut \\ufffd\\ufffd\""},
    {"\xC0\x80", "\"\\ufffd\\ufffd\""},                       /* overlong */
    {"\xED\xA0\x80", "\"\\ufffd\\ufffd\\ufffd\""},            /* a surrogate */
    {"\xF4\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\""}, /* past U+10FFFF */
};

START_TEST(strings_are_escaped) {
    Buffer buffer = {.context = &UNBUDGETED_CONTEXT};
    json_write_string(&buffer, STRINGS[_i].bytes, strlen(STRINGS[_i].bytes));
    ck_assert_str_eq(buffer.data, STRINGS[_i].json);
    buffer_free(&buffer);
}
END_TEST

START_TEST(any_two_bytes_before_a_continuation_give_valid_json) {
    Buffer buffer = {.context = &UNBUDGETED_CONTEXT};
    buffer_append_string(&buffer, "[");
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        json_write_comma(&buffer);
        json_write_string(&buffer, (char[]){(char)(pair >> 8), (char)pair, '\x80', '\x80'}, 4);
    }
    buffer_append_string(&buffer, "]");
    json_t *strings = json_loadb(buffer.data, buffer.length, JSON_ALLOW_NUL, nullptr);
    ck_assert_uint_eq(json_array_size(strings), UINT16_MAX + 1);
    json_decref(strings);
    buffer_free(&buffer);
}
END_TEST

static void write_number(Buffer *buffer, const void *numbers, size_t index) {
    json_write_number(buffer, ((const double *)numbers)[index]);
}

START_TEST(numbers_are_short_and_always_json) {
    Buffer buffer = {.context = &UNBUDGETED_CONTEXT};
    buffer_append_string(&buffer, "{");
    json_write_integer_member(&buffer, "least", INT64_MIN);
    json_write_key(&buffer, "all");
    json_write_array(&buffer, 5, 1, write_number, (double[]){0.95, -0.0, NAN, -INFINITY, 3});
    buffer_append_string(&buffer, "}");
    ck_assert_str_eq(buffer.data, "{\"least\":-9223372036854775808,\"all\":[0.95,0,null,null,3]}");
    buffer_free(&buffer);
}
END_TEST

static void run_blocks_in_reverse(void *user, size_t blocks, mdp_block_function *run,
                                  void *argument) {
    (void)user;
    while (blocks > 0) {
        run(argument, --blocks);
    }
}

static void write_index(Buffer *buffer, const void *items, size_t index) {
    (void)items;
    json_write_integer(buffer, (int64_t)index);
}

enum { ELEMENT_COUNT = 600000 };

static const size_t WIDTHS[] = {1, 20000, 1000000};

START_TEST(a_long_array_is_in_order_however_its_blocks_run) {
    Buffer buffer = {.context = &(mdp_context){.parallel_for = run_blocks_in_reverse}};
    json_write_array(&buffer, ELEMENT_COUNT, WIDTHS[_i], write_index, nullptr);
    char *at = buffer.data;
    size_t in_order = 0;
    while (isdigit(at[1]) && strtoull(at + 1, &at, 10) == in_order) {
        in_order++;
    }
    ck_assert_uint_eq(in_order, ELEMENT_COUNT);
    ck_assert_str_eq(at, "]");
    buffer_free(&buffer);
}
END_TEST

static bool always_stop(void *user, size_t work) {
    (void)user;
    (void)work;
    return true;
}

START_TEST(a_long_array_stops_only_if_it_may) {
    mdp_context context = {.parallel_for = _i ? run_blocks_in_reverse : nullptr,
                           .should_stop = always_stop};
    Buffer complete = {.context = &context};
    Buffer stopped = {.context = &context, .may_stop = true};
    json_write_array(&complete, ELEMENT_COUNT, 1, write_index, nullptr);
    json_write_array(&stopped, ELEMENT_COUNT, 1, write_index, nullptr);
    ck_assert(!complete.failed && stopped.failed && stopped.stopped);
    ck_assert_uint_lt(stopped.length, complete.length / 2);
    buffer_free(&complete);
    buffer_free(&stopped);
}
END_TEST

Suite *test_suite(void) {
    TCase *cases = tcase_create("json_writer");
    tcase_add_loop_test(cases, strings_are_escaped, 0, countof(STRINGS));
    tcase_add_test(cases, any_two_bytes_before_a_continuation_give_valid_json);
    tcase_add_test(cases, numbers_are_short_and_always_json);
    tcase_add_loop_test(cases, a_long_array_is_in_order_however_its_blocks_run, 0, countof(WIDTHS));
    tcase_add_loop_test(cases, a_long_array_stops_only_if_it_may, 0, 2);
    Suite *suite = suite_create("json_writer");
    suite_add_tcase(suite, cases);
    return suite;
}
