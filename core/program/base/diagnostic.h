/* Filling an mdp_program_error. */
#pragma once

#include "core/mdp_program.h"

#include <stdarg.h>

typedef struct {
    int32_t line, column; /* from 1; 0 if unknown */
} Location;

/* A location as one number, so that the interpreter can select among several. */
constexpr int64_t LOCATION_RADIX = 2 * (int64_t)MDP_PROGRAM_MAX_TEXT_BYTES;

static inline double location_encode(Location location) {
    return (double)((location.line * LOCATION_RADIX) + location.column);
}

static inline Location location_decode(double number) {
    return (Location){(int32_t)((int64_t)number / LOCATION_RADIX),
                      (int32_t)((int64_t)number % LOCATION_RADIX)};
}

/* Resets `error` to one in the field "program", without a state, and returns `code`. */
[[gnu::format(printf, 4, 5)]] mdp_code diagnostic_set(mdp_program_error *error, mdp_code code,
                                                      Location location, const char *format, ...);
[[gnu::format(printf, 4, 0)]] void diagnostic_set_list(mdp_program_error *error, mdp_code code,
                                                       Location location, const char *format,
                                                       va_list arguments);
/* Appends to the message. Whatever does not fit is cut at a code point. */
[[gnu::format(printf, 2, 3)]] void diagnostic_append(mdp_program_error *error, const char *format,
                                                     ...);
/* Appends a scalar as the language writes it. */
void diagnostic_append_value(mdp_program_error *error, const mdp_value *value);
void diagnostic_set_name(mdp_program_error *error, const char *field, const char *name);
/* Ends a public call: describes a bare MDP_OUT_OF_MEMORY or MDP_STOPPED, and returns `code`. */
mdp_code diagnostic_finish(mdp_program_error *error, mdp_code code);
