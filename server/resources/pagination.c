#include "server/resources/pagination.h"

#include "api/base/error_list.h"
#include "server/jobs/store_errors.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_LIMIT = 100, MAX_LIMIT = 1000 };

static bool parse_limit(const char *text, StorePage *query) {
    char *end = nullptr;
    long limit = text ? strtol(text, &end, 10) : DEFAULT_LIMIT;
    if ((end && *end) || limit < 1 || limit > MAX_LIMIT) {
        return false;
    }
    query->limit = limit + 1;
    return true;
}

static bool parse_cursor(const char *text, StorePage *query) {
    if (!text || !*text) {
        query->before_time = INT64_MAX;
        return true;
    }
    char *end = nullptr;
    query->before_time = strtoll(text, &end, 10);
    if (*end != '-' || !(is_valid_id(end + 1, RECORD_JOB) || is_valid_id(end + 1, RECORD_MODEL))) {
        return false;
    }
    snprintf(query->before_id, sizeof query->before_id, "%s", end + 1);
    return true;
}

bool page_open(Page *page, Exchange *exchange, const char *key) {
    *page = (Page){.json = &exchange->response.body};
    const char *limit = exchange_get_query(exchange, "limit");
    const char *cursor = exchange_get_query(exchange, "cursor");
    ErrorList errors = {};
    if (!parse_limit(limit, &page->query)) {
        errors_add_at_field(&errors, ERROR_INVALID_FIELD, "limit",
                            "limit is \"%.80s\", but must be a whole number from 1 to %d.", limit,
                            MAX_LIMIT);
    }
    if (!parse_cursor(cursor, &page->query)) {
        errors_add_at_field(&errors, ERROR_INVALID_FIELD, "cursor",
                            "cursor is \"%.100s\", but must be the next_cursor of an earlier page.",
                            cursor);
    }
    if (errors_has_any(&errors)) {
        errors_write_response(&errors, nullptr, &exchange->response);
        return false;
    }
    buffer_format(page->json, "{\"%s\":[", key);
    return true;
}

bool page_add_item(Page *page, int64_t created_at, const char *id) {
    if (++page->count == page->query.limit) {
        return false;
    }
    page->last_time = created_at;
    snprintf(page->last_id, sizeof page->last_id, "%s", id);
    json_write_comma(page->json);
    return true;
}

void page_close(Page *page) {
    buffer_append_string(page->json, "],\"next_cursor\":");
    if (page->count == page->query.limit) {
        buffer_format(page->json, "\"%" PRId64 "-%s\"}", page->last_time, page->last_id);
    } else {
        buffer_append_string(page->json, "null}");
    }
}
