#include "api/base/text.h"

#include "api/base/json_writer.h"

#include <stdcountof.h>
#include <utf8proc.h>

/* utf8proc's canonical reordering is quadratic in the number of combining marks. */
constexpr size_t MAX_NORMALIZED_BYTES = 1024;
constexpr size_t MAX_SEQUENCE_BYTES = 4;
constexpr int32_t PRIME = 0x2032;
constexpr int32_t RIGHT_QUOTATION_MARK = 0x2019;
constexpr int32_t FULL_WIDTH_OFFSET = 0xFEE0; /* from an ASCII character to its full-width form */
constexpr int32_t NEXT_LINE = 0x85;
constexpr int32_t REPLACEMENT_CHARACTER = 0xFFFD;

void utf8_append_code_point(Buffer *buffer, uint32_t code_point) {
    utf8proc_uint8_t bytes[MAX_SEQUENCE_BYTES];
    buffer_append(buffer, (char *)bytes, (size_t)utf8proc_encode_char((int32_t)code_point, bytes));
}

bool utf8_is_valid(const char *text, size_t length) {
    size_t size = 1;
    for (size_t at = 0; at < length && size > 0; at += size) {
        size = text[at] == '\0' ? 0 : utf8_measure_sequence(text + at, length - at);
    }
    return size > 0;
}

/* Decodes the code point at text[*offset] and advances *offset. An invalid byte is U+FFFD. */
static int32_t decode_code_point(const char *text, size_t length, size_t *offset) {
    int32_t code_point = 0;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text + *offset,
                                             (utf8proc_ssize_t)(length - *offset), &code_point);
    *offset += size > 0 ? (size_t)size : 1;
    return size > 0 ? code_point : REPLACEMENT_CHARACTER;
}

/* Unicode's White_Space property. */
static bool is_whitespace(int32_t code_point) {
    utf8proc_category_t category = utf8proc_category(code_point);
    return (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP) ||
           (code_point >= '\t' && code_point <= '\r') || code_point == NEXT_LINE;
}

/* Zero-width spaces, direction marks and byte order marks. Emoji tags are in a higher plane. */
static bool is_invisible(int32_t code_point) {
    return code_point <= UINT16_MAX && utf8proc_category(code_point) == UTF8PROC_CATEGORY_CF;
}

bool utf8_needs_normalization(const char *text, size_t length) {
    unsigned char bits = 0;
    for (size_t i = 0; i < length; i++) {
        bits |= (unsigned char)text[i];
    }
    return length > 0 && (bits >= 0x80 || text[0] <= ' ' || text[length - 1] <= ' ');
}

void utf8_normalize(Buffer *buffer, const char *text, size_t length) {
    size_t start = 0;
    size_t end = 0;
    for (size_t offset = 0; offset < length;) {
        size_t previous = offset;
        int32_t code_point = decode_code_point(text, length, &offset);
        if (!is_whitespace(code_point) && !is_invisible(code_point)) {
            start = end == 0 ? previous : start;
            end = offset;
        }
    }
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the options are bit flags
    constexpr utf8proc_option_t NFC = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    int32_t decomposed[2 * MAX_NORMALIZED_BYTES];
    constexpr utf8proc_ssize_t CAPACITY = countof(decomposed);
    utf8proc_ssize_t count =
        end - start > MAX_NORMALIZED_BYTES
            ? -1
            : utf8proc_decompose((const utf8proc_uint8_t *)text + start,
                                 (utf8proc_ssize_t)(end - start), decomposed, CAPACITY, NFC);
    if (count >= 0 && count < CAPACITY) {
        buffer_append(buffer, (char *)decomposed,
                      (size_t)utf8proc_reencode(decomposed, count, NFC));
    } else {
        buffer_append(buffer, text + start, end - start);
    }
}

void utf8_fold(Buffer *buffer, const char *text, size_t length) {
    char *out = buffer_reserve(buffer, 3 * length); /* an invalid byte grows to three */
    size_t count = 0;
    for (size_t offset = 0; out && offset < length;) {
        char byte = text[offset];
        if (byte > ' ' && byte <= '~') {
            out[count++] = (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
            offset++;
            continue;
        }
        int32_t code_point = decode_code_point(text, length, &offset);
        if (byte == ' ' || is_whitespace(code_point)) {
            out[count] = ' ';
            count += count == 0 || out[count - 1] != ' ';
        } else if (!is_invisible(code_point)) {
            bool is_full_width =
                code_point >= FULL_WIDTH_OFFSET + '!' && code_point <= FULL_WIDTH_OFFSET + '~';
            code_point -= is_full_width ? FULL_WIDTH_OFFSET : 0;
            count += (size_t)utf8proc_encode_char(utf8proc_tolower(code_point),
                                                  (utf8proc_uint8_t *)out + count);
        }
    }
    if (out) {
        buffer_advance(buffer, count);
    }
}

ShortString utf8_fold_title(const char *text, size_t length) {
    ShortString folded;
    char *out = folded.text;
    const char *limit = folded.text + sizeof folded.text - sizeof "prime";
    for (size_t offset = 0; offset < length && out < limit;) {
        int32_t code_point = decode_code_point(text, length, &offset);
        utf8proc_category_t category = utf8proc_category(code_point);
        if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO) {
            out += utf8proc_encode_char(utf8proc_tolower(code_point), (utf8proc_uint8_t *)out);
        } else if (code_point == '\'' || code_point == PRIME ||
                   code_point == RIGHT_QUOTATION_MARK) {
            out = stpcpy(out, "prime");
        }
    }
    *out = '\0';
    return folded;
}
