/* Runs the one suite that it is linked with. CK_RUN_CASE picks a case; CK_FORK=no suits gdb. */
#include <check.h>
#include <stdlib.h>

Suite *test_suite(void);

int main(void) {
    /* Check's default of 4 seconds would fail sound tests on a busy machine. */
    setenv("CK_DEFAULT_TIMEOUT", "120", 0);
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
