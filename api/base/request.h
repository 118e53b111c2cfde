/* A request and its response, independent of the transport. */
#pragma once

#include "api/base/buffer.h"

/* A built model with its names and periods: immutable and reference-counted. */
typedef struct ApiModel ApiModel;

typedef enum { API_JSON, API_CSV, API_NPZ, API_PROGRAM } ApiFormat;

/* A field from the query string or the command line. It overrides the body's. */
typedef struct {
    const char *name, *value;
} ApiOption;

enum {
    API_MAX_JSON_DEPTH = 512, /* bounds the recursion of the JSON parser */
    API_READER_VERSION = 2,   /* incremented when some accepted input is read differently */
};

typedef struct {
    size_t max_body;    /* bytes, after decompression */
    int max_depth;      /* of JSON nesting */
    double max_seconds; /* caps time_limit; 0 for no cap */
    size_t max_memory;  /* for messages and early checks; the context's budget enforces it */
} ApiLimits;

typedef struct {
    const char *task; /* "solve", "validate"...; nullptr to use the body's `task` */
    char *body;       /* from mdp_allocate, NUL-terminated */
    size_t length;
    bool keep_body;       /* if false, the body is freed once it is parsed; it is never modified */
    bool drop_if_stopped; /* a cancellation also aborts the JSON encoding */
    int64_t lines_before; /* added to line numbers, if the body is part of a longer text */
    const char *syntax_advice; /* optional: appended to the detail of malformed_body */
    ApiFormat format;
    bool gzip;
    int reader_version; /* under which a stored request was accepted; 0 for the current one */
    const ApiOption *options;
    size_t option_count;
    ApiLimits limits;
    double queue_seconds; /* so far; the caller passes the total to api_execute */
} ApiRequest;

/* Zero-initialize, and release with api_response_free. */
typedef struct {
    int status;         /* HTTP; from 400 up the body is application/problem+json */
    const char *task;   /* a static string once the task is known; else nullptr */
    const char *code;   /* the error code, or nullptr */
    bool partial;       /* the status is 200 only because of allow_partial */
    bool out_of_memory; /* an allocation failed; the server may report `busy` instead */
    char *id;    /* if the request's `task` is nullptr: the body's `id` as JSON, or nullptr */
    Buffer body; /* JSON is one line, without a final newline */
} ApiResponse;

/* The bytes of a stored result. */
typedef struct {
    size_t length;
    /* Appends `length` bytes from `offset` to `buffer`. Returns false on failure. */
    bool (*read)(void *user, size_t offset, size_t length, Buffer *buffer);
    void *user;
} ApiResultSource;

/* Replaces the response with problem details. The arguments of `detail` may hold any bytes. */
[[gnu::format(printf, 4, 5)]] void api_set_error(ApiResponse *response, int status,
                                                 const char *code, const char *detail, ...);
void api_response_free(ApiResponse *response);
