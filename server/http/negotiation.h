/* Content negotiation (RFC 9110, section 12). Call before exchange_flush. */
#pragma once

#include "server/http/exchange.h"

/* Returns the entry of the nullptr-terminated `types` that Accept names with the highest weight, or
 * nullptr if it names none or prefers JSON. A wildcard selects only JSON. */
const char *negotiate_media_type(const Exchange *exchange, const char *const *types);
/* Returns true if Accept-Encoding allows gzip and does not prefer an unencoded response. */
bool negotiate_gzip(const Exchange *exchange);
/* Returns true if the header value `item`, without its parameters, is `name`. Accepts nullptr. */
bool header_item_equals(const char *item, const char *name);
