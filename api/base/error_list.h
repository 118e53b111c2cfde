/* Collects the errors of a request, and writes them as RFC 9457 problem details. */
#pragma once

#include "api/base/json_writer.h"
#include "api/base/request.h"

typedef enum {
    ERROR_MALFORMED_BODY,
    ERROR_NOT_FOUND,
    ERROR_TOO_LARGE,
    ERROR_UNKNOWN_FIELD,
    ERROR_MISSING_FIELD,
    ERROR_INVALID_FIELD,
    ERROR_SHAPE_MISMATCH,
    ERROR_AMBIGUOUS_AXES,
    ERROR_AMBIGUOUS_INPUT,
    ERROR_NEGATIVE_PROBABILITY,
    ERROR_ROW_SUM,
    ERROR_NOT_FINITE,
    ERROR_NO_ACTION,
    ERROR_DUPLICATE_PAIR,
    ERROR_UNKNOWN_NAME,
    ERROR_UNBOUNDED_VALUE,
    ERROR_NOT_CONVERGED,
    ERROR_INVALID_PROGRAM,
    ERROR_OUT_OF_RANGE,
    ERROR_INTERNAL,
} ErrorCode;

/* Zero members are omitted from the response. */
typedef struct {
    const char *pointer;        /* a JSON pointer, such as "/P/0/2" */
    int64_t line, column;       /* from 1 */
    const char *state, *action; /* names as JSON text: 3 or "worn" */
    const char *source_line;    /* of a program or a rule: the text of `line` */
} ErrorLocation;

/* Zero-initialize, and release with errors_write_response or errors_free. It uses no budget. */
typedef struct {
    size_t count; /* of all errors; the first MDP_MAX_FAULTS are kept */
    bool out_of_memory, stopped;
    ErrorCode code;            /* of the first error */
    const char *stop_detail;   /* optional: why it stopped */
    const char *memory_advice; /* optional: sentences to add after an allocation failure */
    const char *syntax_advice; /* optional, as in ApiRequest */
    int64_t lines_before;      /* as in ApiRequest */
    Buffer header, entries;    /* JSON: the top-level members, and the items of `errors` */
} ErrorList;

/* The errors_add and errors_set functions return false, so a check can return their result.
 * `detail` is a printf format whose arguments may hold any bytes. It states the value found, the
 * value expected and the fix. Limit user text with a precision (%.80s). */
[[gnu::format(printf, 4, 5)]] bool errors_add(ErrorList *errors, ErrorCode code,
                                              ErrorLocation location, const char *detail, ...);
/* Adds an error whose pointer is the top-level `field`. */
[[gnu::format(printf, 4, 5)]] bool errors_add_at_field(ErrorList *errors, ErrorCode code,
                                                       const char *field, const char *detail, ...);
/* Records an allocation failure. It overrides added errors, since validation was incomplete. */
static inline bool errors_set_out_of_memory(ErrorList *errors) {
    errors->out_of_memory = true;
    return false;
}
/* Records a cancellation or a timeout, which overrides every other error. */
bool errors_set_stopped(ErrorList *errors);
/* The same with a specific `detail`, which must outlive the list. */
bool errors_set_not_converged(ErrorList *errors, const char *detail);
/* Returns true if `buffer` is complete; otherwise records why it is not. */
bool errors_check_buffer(ErrorList *errors, const Buffer *buffer);
bool errors_has_any(const ErrorList *errors);

ErrorCode errors_convert_code(mdp_code code);

/* Replaces the response's status, code and body, and frees `errors`. `limits` may be nullptr. */
void errors_write_response(ErrorList *errors, const ApiLimits *limits, ApiResponse *response);
void errors_free(ErrorList *errors);
