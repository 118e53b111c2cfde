#include "server/http/router.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

void router_add_routes(Router *router, const Route *routes, size_t count, void *data) {
    assert(router->count + count <= MAX_ROUTES);
    for (size_t i = 0; i < count; i++, router->count++) {
        router->routes[router->count] = &routes[i];
        router->data[router->count] = data;
    }
}

static bool match_path(const char *pattern, const char *path, char id[MAX_ID_LENGTH + 1]) {
    size_t prefix_length = strcspn(pattern, "{");
    if (strncmp(pattern, path, prefix_length) != 0) {
        return false;
    }
    pattern += prefix_length;
    path += prefix_length;
    if (!*pattern) {
        return !*path;
    }
    size_t length = strcmp(pattern, "{path}") == 0 ? strlen(path) : strcspn(path, "/");
    if (length == 0 || length > MAX_ID_LENGTH ||
        strcmp(strchr(pattern, '}') + 1, path + length) != 0) {
        return false;
    }
    memcpy(id, path, length);
    id[length] = '\0';
    return true;
}

static void append_method(char methods[METHOD_LIST_SIZE], const char *method) {
    size_t used = strlen(methods);
    snprintf(methods + used, METHOD_LIST_SIZE - used, "%s%s%s", used ? ", " : "", method,
             strcmp(method, "GET") == 0 ? ", HEAD" : "");
}

RouteMatch router_find_route(const Router *router, const char *method, const char *path,
                             char id[MAX_ID_LENGTH + 1]) {
    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    RouteMatch match = {.index = MAX_ROUTES};
    for (size_t i = 0; i < router->count; i++) {
        const Route *route = router->routes[i];
        if (match_path(route->path, path, id)) {
            if (strcmp(route->method, method) == 0) {
                return (RouteMatch){.route = route, .data = router->data[i], .index = i};
            }
            append_method(match.methods, route->method);
        }
    }
    return match;
}
