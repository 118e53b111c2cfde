#include "server/http/access.h"

#include "server/base/api_key.h"

#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

struct AccessPolicy {
    bool has_key;
    unsigned char
        key_digest[crypto_generichash_BYTES]; /* fixed length, for constant-time comparison */
    bool on_loopback;
    char listen_host[NI_MAXHOST];
};

static void hash_key(const char *key, unsigned char digest[crypto_generichash_BYTES]) {
    crypto_generichash(digest, crypto_generichash_BYTES, (const unsigned char *)key, strlen(key),
                       nullptr, 0);
}

static bool check_origin_list(const NameList *origins) {
    for (size_t i = 0; i < origins->count; i++) {
        const char *origin = origins->items[i];
        const char *scheme_end = strstr(origin, "://");
        bool is_special = strcmp(origin, "*") == 0 || strcmp(origin, "null") == 0;
        if (!is_special && (!scheme_end || strpbrk(scheme_end + 3, "/*"))) {
            log_message(LOG_ERROR, "settings",
                        "--cors-origin is \"%s\", but takes a scheme, a host and perhaps a port, "
                        "such as https://app.example.com or http://localhost:3000.",
                        origin);
            return false;
        }
    }
    return true;
}

AccessPolicy *access_open(const Settings *settings, const Address *address) {
    Buffer key = {.context = &UNBUDGETED_CONTEXT};
    bool on_loopback = address_is_loopback(address);
    bool ready =
        check_origin_list(&settings->cors_origins) && api_key_load(settings, on_loopback, &key);
    AccessPolicy *access = ready ? malloc(sizeof *access) : nullptr;
    if (access) {
        *access = (AccessPolicy){.has_key = key.length > 0, .on_loopback = on_loopback};
        memcpy(access->listen_host, address->host, sizeof access->listen_host);
        hash_key(access->has_key ? key.data : "", access->key_digest);
    }
    buffer_free(&key);
    return access;
}

static bool is_listed(const NameList *list, const char *name) {
    for (size_t i = 0; i < list->count; i++) {
        if (strcasecmp(list->items[i], name) == 0 || strcmp(list->items[i], "*") == 0) {
            return true;
        }
    }
    return false;
}

/* An IP address cannot be DNS-rebound, so any is accepted when listening beyond loopback. */
static bool is_own_host(const Server *server, const char *host) {
    bool bracketed = *host == '[';
    size_t length = strcspn(host + bracketed, bracketed ? "]" : ":");
    char name[NI_MAXHOST];
    if (length >= sizeof name) {
        return false;
    }
    memcpy(name, host + bracketed, length);
    name[length] = '\0';
    const AccessPolicy *access = server->access;
    const NameList *allowed = &server->settings->allowed_hosts;
    Address literal;
    return strcasecmp(name, access->listen_host) == 0 || strcasecmp(name, "localhost") == 0 ||
           is_listed(allowed, name) || is_listed(allowed, host) ||
           (address_parse_literal(name, &literal) &&
            (!access->on_loopback || address_is_loopback(&literal)));
}

/* A proxy may rewrite Host, but passes on the browser's own verdict in Sec-Fetch-Site. Browsers
 * send that only over HTTPS or to localhost, so never to a DNS-rebound name. The comparison with
 * Host ignores the scheme, because a proxy may terminate TLS. */
static bool is_same_origin(const Exchange *exchange, const char *origin, const char *host) {
    const char *site = exchange_get_header(exchange, "Sec-Fetch-Site");
    if (site && strcmp(site, "same-origin") == 0) {
        return true;
    }
    const char *scheme_end = strstr(origin, "://");
    return host && scheme_end && strcasecmp(scheme_end + 3, host) == 0;
}

bool access_check_source(Exchange *exchange, const char *host) {
    const Server *server = exchange->server;
    bool is_public = exchange->route && exchange->route->is_public;
    const char *origin = exchange_get_header(exchange, "Origin");
    if (origin && is_listed(&server->settings->cors_origins, origin)) {
        exchange_add_header(exchange, "Access-Control-Allow-Origin", origin);
        exchange_add_header(exchange, "Access-Control-Expose-Headers",
                            "Location, Retry-After, WWW-Authenticate, X-Request-Id");
    } else if (origin && !is_public && !is_same_origin(exchange, origin, host)) {
        api_set_error(&exchange->response, 403, "forbidden",
                      "Pages from %.200s may not call this server. To allow them, start it with "
                      "--cors-origin and that origin. If that is this server's own page behind a "
                      "proxy, make the proxy pass on the Host header.",
                      origin);
        return false;
    }
    if (host && !server->access->has_key && !is_own_host(server, host)) {
        api_set_error(&exchange->response, 403, "forbidden",
                      "This server has no API key, so it does not answer to the name %.200s. Give "
                      "it a key, or start it with --allowed-host and that name.",
                      host);
        return false;
    }
    return true;
}

bool access_check_key(Exchange *exchange) {
    static const char scheme[] = "Bearer ";
    const AccessPolicy *access = exchange->server->access;
    if (!access->has_key) {
        return true;
    }
    const char *header = exchange_get_header(exchange, "Authorization");
    bool is_bearer = header && strncasecmp(header, scheme, strlen(scheme)) == 0;
    if (is_bearer) {
        unsigned char digest[crypto_generichash_BYTES];
        const char *key = header + strlen(scheme);
        hash_key(key + strspn(key, " "), digest);
        if (sodium_memcmp(digest, access->key_digest, sizeof digest) == 0) {
            return true;
        }
    }
    exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"mdpd\"");
    api_set_error(&exchange->response, 401, "unauthorized",
                  "%s Send the server's key in the header \"Authorization: Bearer KEY\".",
                  is_bearer ? "The API key is wrong." : "This server needs an API key.");
    return false;
}

void access_add_preflight_headers(Exchange *exchange, const char *methods) {
    const char *headers = exchange_get_header(exchange, "Access-Control-Request-Headers");
    if (exchange_get_header(exchange, "Access-Control-Request-Method")) {
        exchange_add_header(exchange, "Access-Control-Allow-Methods", methods);
        exchange_add_header(exchange, "Access-Control-Max-Age", "600");
    }
    if (headers && *headers) {
        exchange_add_header(exchange, "Access-Control-Allow-Headers", headers);
    }
    if (exchange_get_header(exchange, "Access-Control-Request-Private-Network")) {
        exchange_add_header(exchange, "Access-Control-Allow-Private-Network", "true");
    }
}
