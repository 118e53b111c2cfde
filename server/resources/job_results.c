/* The result  of a job. */
#include "server/jobs/job_result.h"
#include "server/resources/common.h"
#include "server/resources/resources.h"

static void get_result(Exchange *exchange) {
    if (check_target(exchange, RECORD_JOB, "at")) {
        job_result_read(get_store(exchange), &exchange->execution, exchange->id, exchange->request,
                        &exchange->response);
    }
}

void job_results_register_routes(Router *router, JobService *jobs) {
    static const Route routes[] = {
        {"GET", "/v1/jobs/{id}/result", get_result, RUN_ON_STORE, false},
    };
    router_add_routes(router, routes, countof(routes), jobs);
}
