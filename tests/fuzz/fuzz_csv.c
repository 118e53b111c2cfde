/* Fuzzes CSV tables, with libcsv as the oracle for the fast path. */
#include "tests/fuzz/harness.h"

typedef struct {
    int status;
    unsigned char digest[32];
} ReadResult;

static bool has_line_break(const Names *names) {
    bool found = false;
    for (int32_t i = 0; names->listed && i < names->count; i++) {
        const char *text = names_get(names, i).text;
        found |= text && strpbrk(text, "\r\n");
    }
    return found;
}

static ReadResult read_with_line_break(const uint8_t *data, size_t size, char line_break) {
    Buffer text = {.context = &UNBUDGETED_CONTEXT};
    buffer_append(&text, (const char *)data, size);
    for (size_t i = 0; i < size; i++) {
        if (text.data[i] == '\n') {
            text.data[i] = line_break;
        }
    }
    ApiRequest request = create_fuzz_request(API_CSV, text.data, text.length);
    ApiResponse response = {};
    ApiModel *model = api_model_read(&UNBUDGETED_CONTEXT, &request, &response);
    ReadResult result = {response.status, {}};
    if (model && !has_line_break(&model->states) && !has_line_break(&model->actions)) {
        api_model_compute_digest(model, result.digest);
    }
    api_model_release(model);
    api_response_free(&response);
    mdp_free(request.body);
    buffer_free(&text);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ApiRequest request = create_fuzz_request(API_CSV, data, size);
    fuzz_model(&request);
    request.options = (ApiOption[]){{"drop_censored", "true"},
                                    {"min_count", "2"},
                                    {"terminal_value", "0"},
                                    {"terminal_states", "a"},
                                    {"columns", "{\"next\":\"after\"}"}};
    request.option_count = 1 + size % 5;
    fuzz_model(&request);
    request.option_count = 0;
    request.reader_version = 1;
    fuzz_model(&request);
    mdp_free(request.body);
    /* A row that ends in a lone carriage return never takes the fast path. */
    ReadResult plain = read_with_line_break(data, size, '\n');
    ReadResult general = read_with_line_break(data, size, '\r');
    REQUIRE(memcmp(&plain, &general, sizeof plain) == 0);
    return 0;
}
