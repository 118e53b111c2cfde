/* Requests on stored data: reading a model to store, and reading a job's stored result. */
#include "api/api.h"
#include "api/encoders/json.h"
#include "api/model/builder/build.h"
#include "api/parsers/request_parser.h"
#include "api/result/deserialize.h"
#include "api/result/json_import.h"
#include "api/result/stored_index.h"
#include "api/tasks/task_context.h"

/* A read of this many consecutive bytes costs about as much as the small reads for one state. */
constexpr size_t PREFIX_BYTES_PER_STATE = 32 << 10;
/* For a stored program that uses `period` or `horizon`. */
constexpr int32_t VALIDATION_HORIZON = 2;

static bool reject_references(const Document *document, ErrorList *errors) {
    ModelReferences references;
    bool is_valid = model_list_references(document, &references, errors) &&
                    (references.count == 0 ||
                     errors_add_at_field(errors, ERROR_INVALID_FIELD, "model_id",
                                         "A stored model cannot refer to another, which might be "
                                         "deleted. Send the data itself, or give model_id when "
                                         "solving."));
    model_references_free(&references);
    return is_valid;
}

/* A stored program is built here only to validate and describe it, so any criterion will do. */
static bool build_program(const mdp_context *context, ApiModel *model, ErrorList *errors) {
    Program *program = model->program;
    if (program_compile(context, program, 0, errors)) {
        return model_build_program(
            context, model, (mdp_program_options){MDP_DISCOUNTED, 0.5, MDP_PROGRAM_AUTO}, errors);
    }
    if (!program->needs_horizon) {
        return false;
    }
    errors_free(errors);
    return program_compile(context, program, VALIDATION_HORIZON, errors) &&
           model_build_program(context, model,
                               (mdp_program_options){MDP_FINITE, 1, MDP_PROGRAM_AUTO}, errors);
}

ApiModel *api_model_read(const mdp_context *context, const ApiRequest *request,
                         ApiResponse *response) {
    ErrorList errors = {};
    Document document;
    bool is_valid = parse_request(context, request, &document, &errors) &&
                    model_check_only_fields(&document, "A stored model", &errors) &&
                    reject_references(&document, &errors);
    ApiModel *model = is_valid ? model_build(&document, nullptr, true, &errors) : nullptr;
    document_free(&document);
    if (!model || (model->program && !build_program(context, model, &errors))) {
        api_model_release(model);
        errors_write_response(&errors, &request->limits, response);
        return nullptr;
    }
    buffer_free(&response->body);
    response->status = 200;
    response->body.context = &UNBUDGETED_CONTEXT;
    Result description = result_create(&UNBUDGETED_CONTEXT);
    result_add_model_description(&description, model);
    encode_json(&response->body, &description);
    result_free(&description);
    if (model->program) {
        model_reset_program(model);
    }
    return model;
}

/* Problems, and all results of store format 1, are stored as their JSON. */
static bool is_json(const StoredReader *reader) {
    return reader->prefix.length > 0 && reader->prefix.data[0] == '{';
}

static bool read_start(StoredReader *reader, const Field *at) {
    size_t length = reader->source->length;
    bool reads_all = !at || field_count_objects(at) >= length / PREFIX_BYTES_PER_STATE;
    return stored_read_prefix(reader, reads_all ? length : PREFIX_BYTES_PER_STATE) &&
           (!at || !is_json(reader) ||
            (stored_read_prefix(reader, length) &&
             result_convert_json(&reader->prefix, reader->errors)));
}

static bool write_stored_result(StoredReader *reader, const Document *query, Buffer *body) {
    const Field *at = document_find_field(query, "at");
    RETURN_UNLESS(read_start(reader, at));
    if (is_json(reader)) {
        *body = reader->prefix;
        reader->prefix.data = nullptr;
        return true;
    }
    Result result = result_create(body->context);
    int32_t *rows = nullptr;
    size_t row_count = 0;
    bool is_read = stored_read_schema(reader) && result_deserialize_names(reader, &result) &&
                   (!at || (rows = stored_find_rows(reader, result.states, query, &row_count))) &&
                   result_deserialize_fields(reader, rows, row_count, &result);
    buffer_free(&reader->prefix);
    if (is_read) {
        encode_json(body, &result);
    }
    mdp_free(rows);
    result_free(&result);
    return is_read && errors_check_buffer(reader->errors, body);
}

ApiStatus api_read_result(const mdp_context *context, const ApiResultSource *source,
                          const ApiRequest *query, ApiResponse *response) {
    ApiRequest request = {.body = (char[]){"{}"},
                          .length = strlen("{}"),
                          .keep_body = true,
                          .options = query->options,
                          .option_count = query->option_count,
                          .limits = {.max_body = SIZE_MAX}};
    ErrorList errors = {};
    Document document;
    StoredReader reader = {source, &errors, .prefix.context = context};
    buffer_free(&response->body);
    response->body = (Buffer){.context = context, .may_stop = true};
    bool is_written = parse_request(context, &request, &document, &errors) &&
                      write_stored_result(&reader, &document, &response->body);
    buffer_free(&reader.prefix);
    document_free(&document);
    if (!is_written) {
        errors_write_response(&errors, &query->limits, response);
    }
    return is_written ? API_OK : API_FAILED;
}
