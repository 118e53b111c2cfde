/* The web page and its static files. */
#include "server/resources/assets.h"
#include "server/resources/resources.h"

/* The page may load only its own files, connect only to this server, and not parse text as markup.
 */
static const char SECURITY_POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const char *get_content_type(const char *path) {
    static const struct {
        const char *extension, *type;
    } types[] = {
        {".html", "text/html; charset=utf-8"}, {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},   {".svg", "image/svg+xml"},
        {".json", "application/json"},
    };
    for (size_t i = 0; i < countof(types); i++) {
        if (strcmp(strrchr(path, '.'), types[i].extension) == 0) {
            return types[i].type;
        }
    }
    return "text/plain; charset=utf-8";
}

static void send_asset(Exchange *exchange, const WebAsset *asset) {
    const char *text = (const char *)asset->text;
    exchange_add_header(exchange, "Content-Security-Policy", SECURITY_POLICY);
    /* Prevents a cached page from being used with an upgraded daemon. */
    exchange_add_header(exchange, "Cache-Control", "no-cache");
    exchange_send_static(exchange, get_content_type(asset->path), text, strlen(text));
}

static void get_page(Exchange *exchange) {
    send_asset(exchange, WEB_ASSETS);
}

static void get_asset(Exchange *exchange) {
    for (const WebAsset *asset = WEB_ASSETS + 1; asset->path; asset++) {
        if (strcmp(asset->path, exchange->id) == 0) {
            send_asset(exchange, asset);
            return;
        }
    }
    api_set_error(&exchange->response, 404, "not_found", "The web page has no file named %s.",
                  exchange->id);
}

void page_register_routes(Router *router) {
    static const Route routes[] = {
        {"GET", "/", get_page, RUN_INLINE, true},
        {"GET", "/assets/{path}", get_asset, RUN_INLINE, true},
    };
    router_add_routes(router, routes, countof(routes), nullptr);
}
