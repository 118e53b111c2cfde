#include "core/program/base/diagnostic.h"

#include "core/base/error.h"

#include <stdio.h>
#include <string.h>

/* Removes the last character if it is not ASCII, since truncation may have split it. */
static void trim_partial_character(char *text) {
    size_t length = strlen(text);
    while (length > 0 && ((unsigned char)text[length - 1] & 0xC0U) == 0x80) {
        length--;
    }
    text[length > 0 && (unsigned char)text[length - 1] >= 0xC0 ? length - 1 : length] = '\0';
}

[[gnu::format(printf, 2, 0)]] static void append_list(mdp_program_error *error, const char *format,
                                                      va_list arguments) {
    size_t length = strlen(error->message);
    size_t capacity = sizeof error->message - length;
    if ((size_t)vsnprintf(error->message + length, capacity, format, arguments) >= capacity) {
        trim_partial_character(error->message);
    }
}

void diagnostic_set_list(mdp_program_error *error, mdp_code code, Location location,
                         const char *format, va_list arguments) {
    *error = (mdp_program_error){.code = code,
                                 .field = "program",
                                 .line = location.line,
                                 .column = location.column,
                                 .period = MDP_NONE};
    append_list(error, format, arguments);
}

mdp_code diagnostic_set(mdp_program_error *error, mdp_code code, Location location,
                        const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    diagnostic_set_list(error, code, location, format, arguments);
    va_end(arguments);
    return code;
}

void diagnostic_append(mdp_program_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);
}

void diagnostic_append_value(mdp_program_error *error, const mdp_value *value) {
    if (value->type == MDP_VALUE_STRING) {
        diagnostic_append(error, "\"%s\"", value->string);
    } else if (value->type == MDP_VALUE_BOOLEAN) {
        diagnostic_append(error, "%s", value->number != 0 ? "True" : "False");
    } else if (value->type == MDP_VALUE_NUMBER) {
        diagnostic_append(error, "%.12g", value->number + 0);
    } else {
        diagnostic_append(error, "None");
    }
}

void diagnostic_set_name(mdp_program_error *error, const char *field, const char *name) {
    error->field = field;
    if ((size_t)snprintf(error->name, sizeof error->name, "%s", name) >= sizeof error->name) {
        trim_partial_character(error->name);
    }
}

mdp_code diagnostic_finish(mdp_program_error *error, mdp_code code) {
    if (code == MDP_OUT_OF_MEMORY || code == MDP_STOPPED) {
        mdp_error cause = {};
        error_finish(&cause, code);
        diagnostic_set(error, code, (Location){}, "%s", cause.faults[0].message);
        error->field = nullptr;
    }
    return code;
}
