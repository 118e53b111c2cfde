/* Access checks: the API key, Host and Origin. */
#pragma once

#include "server/base/address.h"
#include "server/http/exchange.h"

typedef struct AccessPolicy AccessPolicy;

/* Returns nullptr, after logging the cause, on error. Release the result with free. */
AccessPolicy *access_open(const Settings *settings, const Address *address);

/* Each check writes an error response if it returns false. This one rejects a cross-origin request
 * to a private route and a DNS-rebound `host`, and adds the CORS headers for an allowed origin. */
bool access_check_source(Exchange *exchange, const char *host);
bool access_check_key(Exchange *exchange);

/* Adds the CORS headers for an OPTIONS request. */
void access_add_preflight_headers(Exchange *exchange, const char *methods);
