#include "server/scheduler/batch_input.h"

#include "api/parsers/gzip.h"
#include "api/parsers/json/scanner.h"

static bool inflate_body(const mdp_context *context, ApiRequest *request, size_t max_body,
                         ErrorList *errors) {
    Buffer plain = {.context = context};
    if (!gzip_inflate(context, request->body, request->length, max_body, &plain, errors)) {
        return false;
    }
    mdp_free(request->body);
    request->body = plain.data;
    request->length = plain.length;
    request->gzip = false;
    return true;
}

/* Validates the array and appends, as a size_t, the offset of the '[' or ',' before each element.
 */
static bool find_delimiters(Scanner *scanner, Buffer *offsets) {
    for (size_t index = 0; !scanner->failed; index++) {
        scanner_peek(scanner);
        size_t offset = (size_t)(scanner->at - scanner->start);
        buffer_append(offsets, (const char *)&offset, sizeof offset);
        if (offsets->failed) {
            return scanner_set_out_of_memory(scanner);
        }
        if (!scanner_next_element(scanner, index) || !scanner_skip_value(scanner)) {
            break;
        }
    }
    return !scanner->failed;
}

/* Replaces only delimiters, so line numbers are preserved. An array that is followed by more text
 * is left unchanged: it is an invalid first line of JSON Lines. */
static bool split_array(const mdp_context *context, ApiRequest *request, ErrorList *errors) {
    char *text = request->body + measure_bom(request->body);
    size_t length = request->length - (size_t)(text - request->body);
    [[gnu::cleanup(scanner_free)]] Scanner scanner =
        scanner_start(context, text, length, API_MAX_JSON_DEPTH, errors);
    [[gnu::cleanup(buffer_free)]] Buffer offsets = {.context = context};
    if (scanner_peek(&scanner) != '[') {
        return true;
    }
    if (!find_delimiters(&scanner, &offsets)) {
        return false;
    }
    char *closing_bracket = text + (scanner.at - scanner.start) - 1;
    scanner_peek(&scanner);
    if (scanner.at == scanner.end) {
        for (size_t i = 0; i < offsets.length / sizeof(size_t); i++) {
            text[((const size_t *)offsets.data)[i]] = RECORD_SEPARATOR;
        }
        *closing_bracket = ' ';
    }
    return true;
}

bool batch_read(ExecutionContext *execution, ApiRequest *request, ApiResponse *response) {
    if (request->format != API_JSON) {
        api_set_error(response, 415, "unsupported_media_type",
                      "A batch is JSON Lines or one JSON array of requests, not CSV or npz.");
        return false;
    }
    const ApiLimits *limits = &execution->engine->limits;
    ErrorList errors = {};
    if ((request->gzip && !inflate_body(&execution->context, request, limits->max_body, &errors)) ||
        !split_array(&execution->context, request, &errors)) {
        errors_write_response(&errors, limits, response);
        return false;
    }
    return true;
}
