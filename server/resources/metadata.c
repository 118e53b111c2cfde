/* The health probes, the OpenAPI document and the template catalogue. */
#include "server/resources/resources.h"

static void get_health(Exchange *exchange) {
    static const char body[] = "{\"status\":\"ok\",\"version\":\"" MDP_VERSION "\"}";
    exchange_send_static(exchange, "application/json", body, strlen(body));
}

static void get_readiness(Exchange *exchange) {
    static const char body[] = "{\"status\":\"ready\"}";
    if (exchange->server->draining) {
        api_set_error(&exchange->response, 503, "busy", "The server is shutting down.");
    } else {
        exchange_send_static(exchange, "application/json", body, strlen(body));
    }
}

static void get_openapi(Exchange *exchange) {
    static const unsigned char document[] = {
#embed "../../api/openapi.json"
    };
    exchange_send_static(exchange, "application/json", (const char *)document, sizeof document);
}

static void get_templates(Exchange *exchange) {
    api_write_templates(&exchange->response.body);
}

void metadata_register_routes(Router *router) {
    static const Route routes[] = {
        {"GET", "/v1/templates", get_templates, RUN_INLINE, false},
        {"GET", "/healthz", get_health, RUN_INLINE, true},
        {"GET", "/readyz", get_readiness, RUN_INLINE, true},
        {"GET", "/openapi.json", get_openapi, RUN_INLINE, true},
    };
    router_add_routes(router, routes, countof(routes), nullptr);
}
