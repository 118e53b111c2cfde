/* Control flow, ASCII and Unicode helpers shared by the parsers. */
#pragma once

#include "api/base/buffer.h"
#include "api/base/short_string.h"

/* Early returns for a function whose result is false or nullptr on error. */
#define RETURN_UNLESS(succeeded)                                                                   \
    do {                                                                                           \
        if (!(succeeded)) {                                                                        \
            return 0;                                                                              \
        }                                                                                          \
    } while (false)
#define CHECK_ALLOCATION(errors, allocated)                                                        \
    RETURN_UNLESS((allocated) || errors_set_out_of_memory(errors))
#define SCOPED_BUFFER [[gnu::cleanup(buffer_free)]] Buffer

static inline size_t min_size(size_t left, size_t right) {
    return left < right ? left : right;
}

static inline bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/* Returns the first byte that is not JSON whitespace. */
static inline const char *skip_whitespace(const char *at) {
    while (*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) {
        at++;
    }
    return at;
}

/* Returns the length of the UTF-8 byte order mark that starts `text`, or 0. */
static inline size_t measure_bom(const char *text) {
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

void utf8_append_code_point(Buffer *buffer, uint32_t code_point);
/* Whether the bytes are valid UTF-8 without NUL, as every name must be. */
bool utf8_is_valid(const char *text, size_t length);

/* Whether utf8_normalize could change the text: it has non-ASCII bytes or outer whitespace. */
bool utf8_needs_normalization(const char *text, size_t length);
/* Appends `text` in NFC, without leading and trailing whitespace or invisible characters. Text of
 * more than 1,024 bytes is only trimmed. */
void utf8_normalize(Buffer *buffer, const char *text, size_t length);
/* Appends `text` in lower case and normal width, without invisible characters and with each run of
 * whitespace as one space, so that strings that look alike compare equal. */
void utf8_fold(Buffer *buffer, const char *text, size_t length);
/* Returns only the letters and digits of a title, in lower case. A prime is spelt out, so that s'
 * differs from s. */
ShortString utf8_fold_title(const char *text, size_t length);
