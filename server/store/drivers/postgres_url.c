#include "server/store/drivers/postgres_url.h"

#include <string.h>

/* The TCP settings keep an idle connection in a firewall's table, and detect a dead peer within ten
 * seconds. The URL is last, so its parameters override these defaults. */
static const char *const KEYWORDS[] = {"connect_timeout",
                                       "keepalives_idle",
                                       "keepalives_interval",
                                       "keepalives_count",
                                       "tcp_user_timeout",
                                       "fallback_application_name",
                                       "dbname",
                                       nullptr};
#define KEYWORD_VALUES(url) ((const char *[]){"5", "4", "2", "3", "10000", "mdpd", url, nullptr})

/* libpq ends the credentials at the first '@', unless a '/' precedes it. Any other '@' before the
 * query means that the password has an unencoded '@' or '/', and its tail would be read as the host
 * or the database. Likewise, credentials with "?NAME=" are really a query with an unencoded '@'. */
static bool has_ambiguous_credentials(const char *authority) {
    size_t length = strcspn(authority, "@/");
    const char *host = authority[length] == '@' ? authority + length + 1 : authority;
    const char *query = strchrnul(authority, '?');
    return host[strcspn(host, "@?")] == '@' ||
           (query < host && memchr(query, '=', (size_t)(host - query)));
}

/* In USER:PASSWORD without @HOST, the password would be read as the port. */
static bool has_numeric_ports(const PQconninfoOption *option) {
    while (strcmp(option->keyword, "port") != 0) {
        option++;
    }
    return !option->val || !option->val[strspn(option->val, "0123456789, ")];
}

bool postgres_is_valid_url(const char *url) {
    PQconninfoOption *options = PQconninfoParse(url, nullptr);
    const char *scheme_end = url + strcspn(url, ":=");
    bool is_valid =
        options && has_numeric_ports(options) &&
        !(strncmp(scheme_end, "://", 3) == 0 && has_ambiguous_credentials(scheme_end + 3));
    PQconninfoFree(options);
    return is_valid;
}

PGconn *postgres_connect(const char *url) {
    return PQconnectdbParams(KEYWORDS, KEYWORD_VALUES(url), 1);
}

bool postgres_ping(const char *url) {
    PGPing ping = PQpingParams(KEYWORDS, KEYWORD_VALUES(url), 1);
    return ping == PQPING_OK || ping == PQPING_NO_ATTEMPT;
}

/* libpq exposes the SQLSTATE of a failed connection only in its message, and only if the verbosity
 * was set before the attempt. */
bool postgres_is_rejected(const char *url) {
    static const char too_many_connections[] = ":  53300\n";
    PGconn *handle = postgres_connect(url);
    if (handle && PQstatus(handle) != CONNECTION_OK) {
        PQsetErrorVerbosity(handle, PQERRORS_SQLSTATE);
        PQreset(handle);
    }
    bool is_rejected =
        PQstatus(handle) != CONNECTION_OK && !strstr(PQerrorMessage(handle), too_many_connections);
    PQfinish(handle);
    return is_rejected;
}
