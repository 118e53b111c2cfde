#include "api/base/error_list.h"

#include "api/base/short_string.h"
#include "api/base/text.h"

#include <ctype.h>
#include <stdcountof.h>

constexpr char STOP_DETAIL[] =
    "The request was cancelled or ran out of time before there was a result. Reduce the problem "
    "size, or raise time_limit and the server's --max-seconds.";
constexpr char MEMORY_DETAIL[] =
    "This request or its response needs more memory than the limit%s. Send a smaller model, ask "
    "for less (horizon, include, at), or raise --max-request-memory.%s";

static const struct {
    const char *name;
    int status;
    mdp_code core_code; /* the equivalent in the core, if any */
} CODES[] = {
    [ERROR_MALFORMED_BODY] = {"malformed_body", .status = 400},
    [ERROR_NOT_FOUND] = {"not_found", .status = 404},
    [ERROR_TOO_LARGE] = {"too_large", 413, MDP_TOO_LARGE},
    [ERROR_UNKNOWN_FIELD] = {"unknown_field", 422, MDP_UNKNOWN_PARAMETER},
    [ERROR_MISSING_FIELD] = {"missing_field", 422, MDP_MISSING_PARAMETER},
    [ERROR_INVALID_FIELD] = {"invalid_field", .status = 422},
    [ERROR_SHAPE_MISMATCH] = {"shape_mismatch", 422, MDP_SHAPE_MISMATCH},
    [ERROR_AMBIGUOUS_AXES] = {"ambiguous_axes", .status = 422},
    [ERROR_AMBIGUOUS_INPUT] = {"ambiguous_input", .status = 422},
    [ERROR_NEGATIVE_PROBABILITY] = {"negative_probability", 422, MDP_NEGATIVE_PROBABILITY},
    [ERROR_ROW_SUM] = {"row_sum", 422, MDP_ROW_SUM},
    [ERROR_NOT_FINITE] = {"not_finite", 422, MDP_NOT_FINITE},
    [ERROR_NO_ACTION] = {"no_action", 422, MDP_NO_ACTION},
    [ERROR_DUPLICATE_PAIR] = {"duplicate_pair", 422, MDP_DUPLICATE_PAIR},
    [ERROR_UNKNOWN_NAME] = {"unknown_name", .status = 422},
    [ERROR_UNBOUNDED_VALUE] = {"unbounded_value", 422, MDP_UNBOUNDED_VALUE},
    [ERROR_NOT_CONVERGED] = {"not_converged", 422, MDP_STOPPED},
    [ERROR_INVALID_PROGRAM] = {"invalid_program", 422, MDP_INVALID_PROGRAM},
    [ERROR_OUT_OF_RANGE] = {"out_of_range", 422, MDP_OUT_OF_RANGE},
    [ERROR_INTERNAL] = {"internal_error", .status = 500},
};

ErrorCode errors_convert_code(mdp_code code) {
    for (size_t i = 0; i < countof(CODES); i++) {
        if (CODES[i].core_code == code) {
            return (ErrorCode)i;
        }
    }
    return code == MDP_OUT_OF_MEMORY ? ERROR_TOO_LARGE : ERROR_INVALID_FIELD;
}

/* The title is derived from the code: "row_sum" gives "Row sum". */
static void open_problem_details(Buffer *buffer, int status, const char *code, const char *detail) {
    ShortString title = short_string_format("%c%s", toupper((unsigned char)*code), code + 1);
    for (char *letter = strchr(title.text, '_'); letter; letter = strchr(letter, '_')) {
        *letter = ' ';
    }
    buffer_format(buffer, "{\"type\":\"/openapi.json#%s\",\"title\":\"%s\"", code, title.text);
    json_write_integer_member(buffer, "status", status);
    json_write_string_member(buffer, "code", code);
    json_write_string_member(buffer, "detail", detail ? detail : "");
}

static void write_line_and_column(Buffer *buffer, const ErrorLocation *location) {
    if (location->line > 0) {
        json_write_integer_member(buffer, "line", location->line);
    }
    if (location->column > 0) {
        json_write_integer_member(buffer, "column", location->column);
    }
}

static void write_error(Buffer *buffer, ErrorCode code, const ErrorLocation *location,
                        const char *detail) {
    json_write_comma(buffer);
    buffer_append_string(buffer, "{");
    json_write_string_member(buffer, "code", CODES[code].name);
    json_write_string_member(buffer, "detail", detail ? detail : "");
    if (location->pointer) {
        json_write_string_member(buffer, "pointer", location->pointer);
    }
    write_line_and_column(buffer, location);
    if (location->source_line) {
        json_write_string_member(buffer, "source_line", location->source_line);
    }
    if (location->state) {
        buffer_format(buffer, ",\"state\":%s", location->state);
    }
    if (location->action) {
        buffer_format(buffer, ",\"action\":%s", location->action);
    }
    buffer_append_string(buffer, "}");
}

[[gnu::format(printf, 4, 0)]] static void add_error(ErrorList *errors, ErrorCode code,
                                                    const ErrorLocation *location,
                                                    const char *format, va_list arguments) {
    if (errors->count++ >= MDP_MAX_FAULTS) {
        return;
    }
    SCOPED_BUFFER detail = {.context = &UNBUDGETED_CONTEXT};
    buffer_vformat(&detail, format, arguments);
    if (code == ERROR_MALFORMED_BODY && errors->syntax_advice) {
        buffer_format(&detail, " %s", errors->syntax_advice);
    }
    if (errors->count == 1) {
        errors->code = code;
        errors->header = errors->entries = (Buffer){.context = &UNBUDGETED_CONTEXT};
        open_problem_details(&errors->header, CODES[code].status, CODES[code].name, detail.data);
        write_line_and_column(&errors->header, location);
    }
    write_error(&errors->entries, code, location, detail.data);
}

bool errors_add(ErrorList *errors, ErrorCode code, ErrorLocation location, const char *detail,
                ...) {
    va_list arguments;
    va_start(arguments, detail);
    add_error(errors, code, &location, detail, arguments);
    va_end(arguments);
    return false;
}

bool errors_add_at_field(ErrorList *errors, ErrorCode code, const char *field, const char *detail,
                         ...) {
    ShortString pointer = pointer_append_member((ShortString){""}, field);
    va_list arguments;
    va_start(arguments, detail);
    add_error(errors, code, &(ErrorLocation){.pointer = pointer.text}, detail, arguments);
    va_end(arguments);
    return false;
}

bool errors_set_stopped(ErrorList *errors) {
    errors->stopped = true;
    return false;
}

bool errors_set_not_converged(ErrorList *errors, const char *detail) {
    errors->stop_detail = detail;
    return errors_set_stopped(errors);
}

bool errors_check_buffer(ErrorList *errors, const Buffer *buffer) {
    errors->stopped |= buffer->stopped;
    return !buffer->failed || errors_set_out_of_memory(errors);
}

bool errors_has_any(const ErrorList *errors) {
    return errors->count > 0 || errors->out_of_memory || errors->stopped;
}

void errors_free(ErrorList *errors) {
    buffer_free(&errors->header);
    buffer_free(&errors->entries);
    *errors =
        (ErrorList){.syntax_advice = errors->syntax_advice, .lines_before = errors->lines_before};
}

static void replace_body(ApiResponse *response, int status, const char *code, Buffer body) {
    buffer_free(&response->body);
    response->status = status;
    response->code = code;
    response->partial = false;
    response->body = body;
}

void api_set_error(ApiResponse *response, int status, const char *code, const char *detail, ...) {
    SCOPED_BUFFER formatted = {.context = &UNBUDGETED_CONTEXT};
    va_list arguments;
    va_start(arguments, detail);
    buffer_vformat(&formatted, detail, arguments);
    va_end(arguments);
    Buffer body = {.context = &UNBUDGETED_CONTEXT};
    open_problem_details(&body, status, code, formatted.data);
    buffer_append_string(&body, "}");
    replace_body(response, status, code, body);
}

void errors_write_response(ErrorList *errors, const ApiLimits *limits, ApiResponse *response) {
    if (errors->stopped) {
        api_set_error(response, 422, "not_converged", "%s",
                      errors->stop_detail ? errors->stop_detail : STOP_DETAIL);
    } else if (errors->out_of_memory || errors->header.failed || errors->entries.failed) {
        double mebibytes = limits ? (double)limits->max_memory / (1 << 20) : 0;
        api_set_error(response, 413, "too_large", MEMORY_DETAIL,
                      mebibytes > 0 ? short_string_format(" of %.6g MiB", mebibytes).text : "",
                      errors->memory_advice ? errors->memory_advice : "");
        response->out_of_memory = true;
    } else {
        buffer_format(&errors->header, ",\"errors\":[%s],\"error_count\":%zu}",
                      errors->entries.data, errors->count);
        replace_body(response, CODES[errors->code].status, CODES[errors->code].name,
                     errors->header);
        errors->header.data = nullptr;
    }
    errors_free(errors);
}

void api_response_free(ApiResponse *response) {
    buffer_free(&response->body);
    mdp_free(response->id);
    *response = (ApiResponse){0};
}
