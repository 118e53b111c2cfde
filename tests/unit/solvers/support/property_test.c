#include "tests/unit/solvers/support/property_test.h"

#include "core/mdp.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    long seed;
    char description[600];
    void (*print)(const void *subject);
    const void *subject;
} current;

static long get_environment_integer(const char *name, long default_value) {
    const char *text = getenv(name);
    return text ? strtol(text, nullptr, 10) : default_value;
}

void suite_add_property(Suite *suite, const char *name, const TTest *test) {
    TCase *test_case = tcase_create(name);
    tcase_add_loop_test(test_case, test, 0, get_test_effort());
    suite_add_tcase(suite, test_case);
}

int get_test_effort(void) {
    return (int)get_environment_integer("MDPD_TEST_EFFORT", 1);
}

void run_property(Property *property, int round, int count) {
    ck_assert(mdp_initialize());
    long single_seed = get_environment_integer("MDPD_TEST_SEED", -1);
    long first = single_seed >= 0 ? single_seed : (long)round * count;
    for (long seed = first; seed < first + (single_seed >= 0 ? 1 : count); seed++) {
        current.seed = seed;
        current.description[0] = '\0';
        Rng rng = rng_create((uint64_t)seed, 0);
        property(&rng);
        current.print = nullptr;
    }
}

void describe_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current.description, sizeof current.description, format, arguments);
    va_end(arguments);
}

void append_case_description(const char *format, ...) {
    size_t length = strlen(current.description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current.description + length, sizeof current.description - length, format, arguments);
    va_end(arguments);
}

void set_failure_printer(void (*print)(const void *subject), const void *subject) {
    current.print = print;
    current.subject = subject;
}

void log_case(const char *format, ...) {
    if (getenv("MDPD_TEST_VERBOSE")) {
        va_list arguments;
        va_start(arguments, format);
        fprintf(stderr, "MDPD_TEST_SEED=%ld: ", current.seed);
        vfprintf(stderr, format, arguments);
        fprintf(stderr, ", with %s\n", current.description);
        va_end(arguments);
    }
}

void fail_case(const char *file, int line, const char *format, ...) {
    char message[500];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (current.print) {
        fprintf(stderr, "seed %ld: ", current.seed);
        current.print(current.subject);
    }
    ck_abort_msg("%s:%d: MDPD_TEST_SEED=%ld: %s, with %s", file, line, current.seed, message,
                 current.description);
    abort();
}
