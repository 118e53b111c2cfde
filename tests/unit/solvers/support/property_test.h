/* Seeded property tests. MDPD_TEST_EFFORT multiplies the case count, and MDPD_TEST_SEED runs a
 * single case. */
#pragma once

#include "core/simulation/rng.h"

#include <check.h>
#include <stdcountof.h>
#include <stddef.h>

/* Replaces Check's assertions, which write to a file on every pass and are too slow for loops. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail_case(__FILE__, __LINE__, __VA_ARGS__))
#define COUNT_OF(array) ((int)countof(array))
#define SAMPLE_ELEMENT(rng, array) (array)[rng_next_index(rng, COUNT_OF(array))]

/* Sanitized builds are up to 30 times slower, so the heaviest tests run fewer cases in them. */
#ifdef MDP_SANITIZED
enum { SANITIZED = 1 };
#else
enum { SANITIZED = 0 };
#endif

typedef void Property(Rng *rng);

int get_test_effort(void);
/* Adds a test that calls run_property, repeated MDPD_TEST_EFFORT times. */
void suite_add_property(Suite *suite, const char *name, const TTest *test);
/* Checks `property` with the seeds [round * count, (round + 1) * count). */
void run_property(Property *property, int round, int count);
/* Sets, or extends, the description of the current case in failure messages. */
[[gnu::format(printf, 1, 2)]] void describe_case(const char *format, ...);
[[gnu::format(printf, 1, 2)]] void append_case_description(const char *format, ...);
/* Makes a failure of the current case call print(subject) first. */
void set_failure_printer(void (*print)(const void *subject), const void *subject);
/* If MDPD_TEST_VERBOSE is set, prints a message with the current seed and case description. */
[[gnu::format(printf, 1, 2)]] void log_case(const char *format, ...);
[[gnu::format(printf, 3, 4), noreturn]] void fail_case(const char *file, int line,
                                                       const char *format, ...);

static inline bool sample_bernoulli(Rng *rng, double probability) {
    return rng_next_uniform(rng) < probability;
}
