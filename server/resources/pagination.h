/* Keyset pagination. The cursor identifies the last item returned, so concurrent changes to the
 * list cause no skipped or repeated item. */
#pragma once

#include "server/http/exchange.h"
#include "server/store/store.h"

typedef struct {
    StorePage query; /* requests one extra item, to detect a following page */
    Buffer *json;
    int64_t count, last_time;
    char last_id[STORE_ID_SIZE];
} Page;

/* Parses `limit` and `cursor` and opens the array `key`. On false, the response holds an error. */
bool page_open(Page *page, Exchange *exchange, const char *key);
/* Returns true if the item belongs to this page, in which case the caller writes it. */
bool page_add_item(Page *page, int64_t created_at, const char *id);
void page_close(Page *page);
