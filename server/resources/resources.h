/* Each resource registers its routes with the router. */
#pragma once

#include "server/http/exchange.h"
#include "server/jobs/service.h"

void tasks_register_routes(Router *router);
void metadata_register_routes(Router *router);
void page_register_routes(Router *router);
void metrics_register_routes(Router *router, JobService *jobs);
void models_register_routes(Router *router, JobService *jobs);
void job_submission_register_routes(Router *router, JobService *jobs);
void jobs_register_routes(Router *router, JobService *jobs);
void job_events_register_routes(Router *router, JobService *jobs);
void job_results_register_routes(Router *router, JobService *jobs);
