/* Maps a method and a path to the handler that a resource registered. */
#pragma once

#include <stdcountof.h>
#include <stddef.h>

enum { MAX_ROUTES = 64, MAX_ID_LENGTH = 128, METHOD_LIST_SIZE = 64 };

typedef struct Exchange Exchange;

/* Where a handler runs. In a pool it first runs speculatively, under a small CPU budget. When that
 * is exhausted, should_stop returns true; if the handler then fails, it is called again from
 * QUEUE_LONG. It must therefore have no side effect until its last call into api/ has succeeded. */
typedef enum {
    RUN_INLINE,     /* on the I/O thread: must not block or compute */
    RUN_ON_SOLVERS, /* CPU-bound */
    RUN_ON_STORE,   /* may block on the store and read a model */
} Executor;

/* HEAD, OPTIONS, 404 and 405 responses are derived from the routes. */
typedef struct {
    const char *method;
    const char *path; /* "{id}" matches one segment; a final "{path}" matches the remainder */
    void (*handle)(Exchange *exchange);
    Executor executor;
    bool is_public; /* requires no API key, and accepts any Origin */
} Route;

/* Zero-initialize. Read-only once the server is listening. */
typedef struct {
    const Route *routes[MAX_ROUTES];
    void *data[MAX_ROUTES];
    size_t count;
} Router;

typedef struct {
    const Route *route; /* nullptr if no route matches */
    void *data;
    size_t index;                   /* of the route; MAX_ROUTES if there is none */
    char methods[METHOD_LIST_SIZE]; /* without a route: the methods that the path allows */
} RouteMatch;

/* `routes` must be static. Their handlers receive `data` as Exchange.route_data. */
void router_add_routes(Router *router, const Route *routes, size_t count, void *data);
/* Copies the path parameter, if any, to `id`. */
RouteMatch router_find_route(const Router *router, const char *method, const char *path,
                             char id[MAX_ID_LENGTH + 1]);
