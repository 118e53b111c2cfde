/* The request pipeline shared by HTTP, the command line, batch lines and jobs. The caller runs the
 * stages in order, while they return API_OK: parse, resolve, build, execute, encode. */
#pragma once

#include "api/model/templates/templates.h"
#include "api/result/trace.h"

typedef enum {
    API_OK,
    API_FAILED, /* `response` holds problem details, which are written outside the budget */
    API_RETRY,  /* there is no response: run the request again, on a thread that may block */
} ApiStatus;

typedef struct TaskContext TaskContext;

/* On API_OK, sets *model to a new reference to the stored model `id`. */
typedef ApiStatus ApiModelResolver(void *user, const char *id, ApiModel **model,
                                   ApiResponse *response);

/* Call once before any thread starts. Returns false if the BLAS is not thread-safe. */
[[nodiscard]] bool api_initialize();

/* Initializes `response`, decodes the body and validates the scalar options. Sets *task, which the
 * caller passes to api_free_task whatever the status. */
ApiStatus api_parse(const mdp_context *context, const ApiRequest *request, TaskContext **task,
                    ApiResponse *response);
/* Calls `resolve` for each distinct model_id. Without this stage, a model_id is not_found. */
ApiStatus api_resolve(TaskContext *task, ApiModelResolver *resolve, void *user,
                      ApiResponse *response);
/* Builds the model and runs every check that needs no solving. Afterwards the task depends only on
 * the budget of api_parse's context, so it may move to another thread. */
ApiStatus api_build(TaskContext *task, ApiResponse *response);
/* Computes the typed result under `context`, which must outlive the encoding. `response` may be
 * api_parse's or a zeroed one. An unconverged result is API_OK, with response->status 422. */
ApiStatus api_execute(TaskContext *task, const mdp_context *context, double queue_seconds,
                      ApiResponse *response);

typedef enum { API_ENCODE_JSON, API_ENCODE_STORED } ApiEncoding;

/* Writes the result to response->body. */
ApiStatus api_encode(TaskContext *task, ApiEncoding encoding, ApiResponse *response);
/* Accepts nullptr. */
void api_free_task(TaskContext *task);

/* Writes a stored result to response->body as JSON, restricted to the states that the options of
 * `query` name in `at`. It reads only those states' bytes, and changes response->status only on
 * failure. If source->read fails, the caller must replace the response. */
ApiStatus api_read_result(const mdp_context *context, const ApiResultSource *source,
                          const ApiRequest *query, ApiResponse *response);

/* Parses and builds a request that has only model fields and no model_id. On success the response
 * body is the JSON `model` object, and the model stays under the context's budget. */
ApiModel *api_model_read(const mdp_context *context, const ApiRequest *request,
                         ApiResponse *response);
