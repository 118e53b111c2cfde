#include "server/http/negotiation.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <strings.h>

/* A search for the weight of the most specific matching item, over all lines of one header. */
typedef struct {
    const char *header;
    const char *const *names; /* most specific first; nullptr-terminated */
    size_t match_index;
    double weight;
} WeightSearch;

bool header_item_equals(const char *item, const char *name) {
    size_t length = strlen(name);
    return item && strncasecmp(item, name, length) == 0 && strcspn(item, ",; \t") == length;
}

/* Returns the next ',' or ';' outside a quoted string, or the end of `text`. */
static const char *find_delimiter(const char *text) {
    for (bool is_quoted = false; *text && (is_quoted || !strchr(",;", *text)); text++) {
        is_quoted ^= *text == '"';
        text += is_quoted && *text == '\\' && text[1];
    }
    return text;
}

/* Returns the q parameter of the item at `*cursor`, and advances to the end of the item. */
static double parse_weight(const char **cursor) {
    double weight = 1;
    while (*(*cursor = find_delimiter(*cursor)) == ';') {
        *cursor += strspn(*cursor, "; \t");
        if (strncasecmp(*cursor, "q=", 2) == 0) {
            weight = strtod(*cursor + 2, nullptr);
        }
    }
    return weight;
}

static enum MHD_Result search_header(void *user, enum MHD_ValueKind, const char *header,
                                     const char *cursor) {
    WeightSearch *search = user;
    if (strcasecmp(header, search->header) != 0) {
        return MHD_YES;
    }
    while (*(cursor += strspn(cursor, ", \t"))) {
        const char *item = cursor;
        double weight = parse_weight(&cursor);
        for (size_t i = 0; i < search->match_index && search->names[i]; i++) {
            if (header_item_equals(item, search->names[i])) {
                search->match_index = i;
                search->weight = weight;
            }
        }
    }
    return MHD_YES;
}

/* Returns 0 if `header` has none of `names`. */
static double get_weight(const Exchange *exchange, const char *header, const char *const *names) {
    WeightSearch search = {header, names, .match_index = SIZE_MAX};
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, search_header, &search);
    return search.weight;
}

const char *negotiate_media_type(const Exchange *exchange, const char *const *types) {
    static const char *const json[] = {"application/json", "application/*", "*/*", nullptr};
    const char *best_type = nullptr;
    double best_weight = 0;
    for (; *types; types++) {
        double weight = get_weight(exchange, "Accept", (const char *[]){*types, nullptr});
        if (weight > best_weight) {
            best_type = *types;
            best_weight = weight;
        }
    }
    return best_type && best_weight >= get_weight(exchange, "Accept", json) ? best_type : nullptr;
}

bool negotiate_gzip(const Exchange *exchange) {
    static const char *const gzip[] = {"gzip", "x-gzip", "*", nullptr};
    static const char *const identity[] = {"identity", "*", nullptr};
    double weight = get_weight(exchange, "Accept-Encoding", gzip);
    return weight > 0 && weight >= get_weight(exchange, "Accept-Encoding", identity);
}
