#include "server/daemon.h"

#include "api/base/json_writer.h"
#include "server/http/access.h"
#include "server/http/clients.h"
#include "server/http/listener.h"
#include "server/http/request_metrics.h"
#include "server/resources/resources.h"
#include "server/store/drivers/drivers.h"

#include <semaphore.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <time.h>

enum { DRAIN_POLL_NANOSECONDS = 5000000 };
constexpr double GRACE_SECONDS = 2; /* for cancelled requests to send their error */

/* A handler rather than sigwait, because libraries start threads that block no signal. */
static sem_t stop_signals;

static void handle_stop_signal(int) {
    sem_post(&stop_signals);
}

static void install_signal_handlers(void) {
    sem_init(&stop_signals, 0, 0);
    struct sigaction stop = {.sa_handler = handle_stop_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &stop, nullptr);
    sigaction(SIGINT, &stop, nullptr);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void register_routes(Router *router, JobService *jobs) {
    tasks_register_routes(router);
    metadata_register_routes(router);
    metrics_register_routes(router, jobs);
    models_register_routes(router, jobs);
    job_submission_register_routes(router, jobs);
    jobs_register_routes(router, jobs);
    job_events_register_routes(router, jobs);
    job_results_register_routes(router, jobs);
    page_register_routes(router);
}

static bool start_components(Server *server, const Address *address) {
    const Settings *settings = server->settings;
    server->access = access_open(settings, address);
    if (!server->access) {
        return false;
    }
    server->metrics = metrics_open();
    server->store_pool = pool_start((PoolSize){STORE_SLOTS, STORE_RESERVE, 0});
    if (!server->metrics || !clients_start(server->clients, settings) || !server->store_pool ||
        !engine_start(&server->engine, settings)) {
        log_message(LOG_ERROR, "start", "Cannot start the threads. Try fewer --workers.");
        return false;
    }
    server->next_request_id = (uint64_t)randombytes_random() << 32 | randombytes_random();
    return true;
}

/* Logged at every level, because it is how a caller that requested port 0 learns the port. */
static void log_listening_address(const Settings *settings, const Address *address) {
    Buffer line;
    if (!log_begin_always(&line, LOG_INFO, "listening")) {
        return;
    }
    bool bracketed = strchr(address->host, ':') != nullptr;
    char url[NI_MAXHOST + sizeof "https://[]:65535"];
    snprintf(url, sizeof url, "%s://%s%s%s:%hu", settings->tls_cert ? "https" : "http",
             bracketed ? "[" : "", address->host, bracketed ? "]" : "",
             (unsigned short)address_get_port(address));
    json_write_string_member(&line, "url", url);
    json_write_integer_member(&line, "port", address_get_port(address));
    json_write_string_member(&line, "version", MDP_VERSION);
    json_write_integer_member(&line, "workers", (int64_t)settings->workers);
    json_write_integer_member(&line, "max_memory", (int64_t)settings->max_memory);
    log_end(&line);
}

/* Returns true once no request is in flight, or false after `seconds` or another signal. */
static bool await_requests(const Server *server, double seconds) {
    double deadline = mdp_now() + seconds;
    while (server->in_flight_count > 0) {
        if (mdp_now() >= deadline || sem_trywait(&stop_signals) == 0) {
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = DRAIN_POLL_NANOSECONDS}, nullptr);
    }
    return true;
}

/* libmicrohttpd aborts if stopped with a suspended connection, so this waits for all requests. */
static void drain_requests(Server *server, JobService *jobs) {
    server->draining = true;
    job_service_drain(jobs);
    if (await_requests(server, server->settings->drain_seconds)) {
        return;
    }
    log_message(LOG_WARNING, "draining", "Cancelling %zu unfinished requests.",
                (size_t)server->in_flight_count);
    for (bool disconnect = false;; disconnect = true) {
        clients_cancel_all(server->clients, disconnect);
        if (await_requests(server, GRACE_SECONDS)) {
            return;
        }
    }
}

static bool serve_until_signal(Server *server, JobService *jobs, Address *address) {
    register_routes(&server->router, jobs);
    Listener listener = {};
    if (listener_start(&listener, server, address)) {
        log_listening_address(server->settings, address);
        while (sem_wait(&stop_signals) != 0) {
        }
        log_message(LOG_INFO, "draining", "Finishing %zu requests; signal again to cancel them.",
                    (size_t)server->in_flight_count);
    }
    drain_requests(server, jobs);
    listener_stop(&listener);
    return listener.listening;
}

int daemon_run(const Settings *settings) {
    Address address;
    const char *error = address_parse(settings->listen, &address);
    if (error) {
        log_message(LOG_ERROR, "listen", "Cannot listen on %s: %s.", settings->listen, error);
        return EXIT_FAILURE;
    }
    install_signal_handlers();
    ClientList clients = {};
    Server server = {.settings = settings, .clients = &clients};
    const StoreDriver *driver = settings->database ? &POSTGRES_DRIVER : &SQLITE_DRIVER;
    JobService jobs;
    bool started = sodium_init() >= 0 && log_start(settings->log_level) &&
                   start_components(&server, &address) &&
                   job_service_open(&jobs, &server.engine, driver);
    bool served = started && serve_until_signal(&server, &jobs, &address);
    pool_stop(server.store_pool);
    pool_stop(server.engine.pool);
    if (started) {
        job_service_close(&jobs);
    }
    ticker_stop(&clients.monitor);
    free(server.metrics);
    free(server.access);
    log_stop();
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
