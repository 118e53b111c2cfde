#include "server/cli/error_report.h"

#include <ctype.h>
#include <jansson.h>
#include <unistd.h>

/* Control characters become spaces, so that a request's text cannot send terminal commands. */
static void print_line(const char *text) {
    for (; text && *text; text++) {
        bool is_c1_control = *text == '\xC2' && (unsigned char)text[1] < 0xA0;
        text += is_c1_control;
        fputc(is_c1_control || iscntrl((unsigned char)*text) ? ' ' : *text, stderr);
    }
    fputc('\n', stderr);
}

static void print_source_line(const json_t *error) {
    const char *source = json_string_value(json_object_get(error, "source_line"));
    if (source) {
        fprintf(stderr, "%5.0f | ", json_number_value(json_object_get(error, "line")));
        print_line(source);
        fprintf(stderr, "      | %*s\n", (int)json_number_value(json_object_get(error, "column")),
                "^");
    }
}

void print_error(const ApiResponse *response) {
    json_t *details = json_loadb(response->body.data, response->body.length,
                                 JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, nullptr);
    fprintf(stderr, "mdpd: %s: ", response->code);
    print_line(json_string_value(json_object_get(details, "detail")));
    if (isatty(STDERR_FILENO)) {
        print_source_line(json_array_get(json_object_get(details, "errors"), 0));
    }
    json_decref(details);
}
