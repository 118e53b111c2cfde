#include "server/resources/common.h"

#include "api/base/error_list.h"

#include <time.h>

bool check_store_result(Exchange *exchange, StoreStatus status, RecordKind kind) {
    if (status == STORE_OK && exchange->response.body.failed) {
        status = STORE_NO_MEMORY;
    }
    return check_store_status(&exchange->execution, status, kind, &exchange->response);
}

static void report_unknown_field(Exchange *exchange, const char *name, const char *const *fields) {
    [[gnu::cleanup(buffer_free)]] Buffer known_fields = {.context = &UNBUDGETED_CONTEXT};
    for (const char *const *field = fields; *field; field++) {
        buffer_append_list_item(&known_fields, *field);
    }
    ErrorList errors = {};
    errors_add_at_field(&errors, ERROR_UNKNOWN_FIELD, name,
                        "The query has the unknown field \"%.80s\". This endpoint takes %s.", name,
                        known_fields.data ? known_fields.data : "none");
    errors_write_response(&errors, nullptr, &exchange->response);
}

bool check_query(Exchange *exchange, const char *const *fields) {
    for (size_t i = 0; i < exchange->request.option_count; i++) {
        const char *name = exchange->request.options[i].name;
        const char *const *field = fields;
        while (*field && strcmp(*field, name) != 0) {
            field++;
        }
        if (!*field) {
            report_unknown_field(exchange, name, fields);
            return false;
        }
    }
    return true;
}

bool check_target(Exchange *exchange, RecordKind kind, const char *field) {
    return check_store_result(exchange, is_valid_id(exchange->id, kind) ? STORE_OK : STORE_MISSING,
                              kind) &&
           check_query(exchange, (const char *[]){field, nullptr});
}

void set_location_header(Exchange *exchange, const char *collection, const char *id) {
    char location[2 * STORE_ID_SIZE];
    snprintf(location, sizeof location, "%s/%s", collection, id);
    exchange_add_header(exchange, "Location", location);
}

void write_time_member(Buffer *json, const char *key, int64_t microseconds) {
    time_t seconds = microseconds / MICROSECONDS;
    struct tm utc;
    char date[sizeof "2000-01-01T00:00:00"];
    json_write_key(json, key);
    if (microseconds > 0 && gmtime_r(&seconds, &utc) &&
        strftime(date, sizeof date, "%FT%T", &utc) > 0) {
        buffer_format(json, "\"%s.%06dZ\"", date, (int)(microseconds % MICROSECONDS));
    } else {
        buffer_append_string(json, "null");
    }
}

void write_job(Buffer *json, const Job *job) {
    buffer_append_string(json, "{");
    json_write_string_member(json, "id", job->id);
    json_write_string_member(json, "state", JOB_STATE_NAMES[job->state]);
    json_write_string_member(json, "task", job->task);
    write_time_member(json, "created_at", job->created_at);
    write_time_member(json, "started_at", job->started_at);
    write_time_member(json, "finished_at", job->finished_at);
    write_time_member(json, "expires_at", job->expires_at);
    json_write_integer_member(json, "attempts", job->attempts);
    json_write_key(json, "cancel_requested");
    buffer_append_string(json, job->cancel_requested ? "true" : "false");
    json_write_key(json, "progress");
    buffer_append_string(json, job->progress[0] ? job->progress : "null");
    if (job->code[0]) {
        json_write_string_member(json, "code", job->code);
    } else {
        buffer_append_string(json, ",\"code\":null");
    }
    buffer_append_string(json, "}");
}
