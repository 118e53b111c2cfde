#include "server/jobs/stored_request.h"

static void append_with_nul(Buffer *buffer, const char *string) {
    buffer_append(buffer, string, strlen(string) + 1);
}

StoredRequest stored_request_pack(const ApiRequest *request) {
    StoredRequest stored = {.format = request->format,
                            .gzip = request->gzip,
                            .reader_version = API_READER_VERSION,
                            .options = {.context = &UNBUDGETED_CONTEXT},
                            .body = {.data = request->body, .length = request->length}};
    for (size_t i = 0; i < request->option_count; i++) {
        append_with_nul(&stored.options, request->options[i].name);
        append_with_nul(&stored.options, request->options[i].value);
    }
    return stored;
}

StoredRequest stored_request_create(const mdp_context *context) {
    return (StoredRequest){.options = {.context = &UNBUDGETED_CONTEXT},
                           .body = {.context = context}};
}

void stored_request_free(StoredRequest *stored) {
    buffer_free(&stored->options);
    buffer_free(&stored->body);
    options_free(&stored->option_list);
}

StoreStatus stored_request_unpack(StoredRequest *stored, ApiRequest *request) {
    buffer_append_string(&stored->body, ""); /* NUL-terminates an empty body */
    bool allocated = !stored->body.failed;
    for (size_t offset = 0; allocated && offset < stored->options.length;) {
        const char *name = stored->options.data + offset;
        const char *value = name + strlen(name) + 1;
        offset += strlen(name) + strlen(value) + 2;
        allocated = options_add(&stored->option_list, name, value);
    }
    if (!allocated) {
        return STORE_NO_MEMORY;
    }
    *request = (ApiRequest){.body = stored->body.data,
                            .length = stored->body.length,
                            .format = stored->format,
                            .gzip = stored->gzip,
                            .reader_version = stored->reader_version,
                            .options = stored->option_list.items,
                            .option_count = stored->option_list.count};
    stored->body.data = nullptr;
    return STORE_OK;
}
