#include "api/base/json_writer.h"

#include <math.h>

constexpr size_t MAX_INTEGER_BYTES = 20;

size_t utf8_measure_sequence(const char *character, size_t available) {
    const unsigned char *bytes = (const unsigned char *)character;
    unsigned lead = bytes[0];
    if (lead < 0x80) {
        return 1;
    }
    size_t length = 2 + (size_t)(lead >= 0xE0) + (size_t)(lead >= 0xF0);
    if (lead < 0xC2 || lead > 0xF4 || length > available) {
        return 0;
    }
    uint32_t code_point = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
        code_point = code_point << 6 | (bytes[i] & 0x3FU);
    }
    static const uint32_t MIN_CODE_POINT[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    return code_point < MIN_CODE_POINT[length] || code_point > 0x10FFFF || surrogate ? 0 : length;
}

static void write_escaped_byte(Buffer *buffer, unsigned char byte) {
    if (byte == '"' || byte == '\\') {
        buffer_append(buffer, (char[]){'\\', (char)byte}, 2);
    } else if (byte == '\n') {
        buffer_append_string(buffer, "\\n");
    } else {
        buffer_format(buffer, "\\u%04x", byte < 0x80 ? byte : 0xFFFDU);
    }
}

void json_write_string(Buffer *buffer, const char *bytes, size_t length) {
    const unsigned char *input = (const unsigned char *)bytes;
    size_t written = 0;
    buffer_append_string(buffer, "\"");
    for (size_t at = 0; at < length;) {
        size_t size = utf8_measure_sequence(bytes + at, length - at);
        if (size > 0 && input[at] >= ' ' && input[at] != '"' && input[at] != '\\') {
            at += size;
            continue;
        }
        buffer_append(buffer, bytes + written, at - written);
        write_escaped_byte(buffer, input[at]);
        written = ++at;
    }
    if (written < length) {
        buffer_append(buffer, bytes + written, length - written);
    }
    buffer_append_string(buffer, "\"");
}

void json_write_integer(Buffer *buffer, int64_t value) {
    char *destination = buffer_reserve(buffer, MAX_INTEGER_BYTES);
    if (!destination) {
        return;
    }
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t length = 1 + (value < 0);
    for (uint64_t power = 10; size >= power; power *= 10) { /* stops at 10^19, before overflow */
        length++;
    }
    *destination = '-';
    char *digit = destination + length;
    do {
        *--digit = (char)('0' + size % 10);
        size /= 10;
    } while (size > 0);
    buffer_advance(buffer, length);
}

void json_write_number(Buffer *buffer, double value) {
    if (!isfinite(value)) {
        buffer_append_string(buffer, "null");
        return;
    }
    char *destination = buffer_reserve(buffer, MAX_NUMBER_BYTES);
    if (destination) {
        /* Adding 0 turns -0, which minimising produces, into 0. */
        buffer_advance(buffer, (size_t)(number_print(destination, value + 0.0) - destination));
    }
}

void json_write_key(Buffer *buffer, const char *key) {
    json_write_comma(buffer);
    size_t length = strlen(key);
    char *destination = buffer_reserve(buffer, length + 3);
    if (destination) {
        *destination = '"';
        memcpy(stpcpy(destination + 1, key), "\":", 3);
        buffer_advance(buffer, length + 3);
    }
}

void json_write_string_member(Buffer *buffer, const char *key, const char *string) {
    json_write_key(buffer, key);
    json_write_string(buffer, string, strlen(string));
}

void json_write_integer_member(Buffer *buffer, const char *key, int64_t value) {
    json_write_key(buffer, key);
    json_write_integer(buffer, value);
}

void json_write_number_member(Buffer *buffer, const char *key, double value) {
    json_write_key(buffer, key);
    json_write_number(buffer, value);
}
