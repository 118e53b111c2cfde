#include "core/program/syntax/scanner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_NUMBER_DIGITS = 400;

typedef ARRAY_OF(char) CharacterArray;

static bool is_scalar_value(uint32_t code_point) {
    return code_point > 0 && code_point <= 0x10FFFF && (code_point < 0xD800 || code_point > 0xDFFF);
}

static size_t get_encoded_length(uint32_t code_point) {
    return 1U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

uint32_t scanner_peek_code_point(const Scanner *scanner) {
    unsigned char first = (unsigned char)scanner_peek(scanner, 0);
    if (scanner->cursor == scanner->end || (first > 0 && first < 0x80)) {
        return first;
    }
    size_t length = 2U + (first >= 0xE0) + (first >= 0xF0);
    uint32_t code_point = first & (0x7FU >> length);
    bool is_valid = first >= 0xC0 && first < 0xF8;
    for (size_t i = 1; is_valid && i < length; i++) {
        unsigned char next = (unsigned char)scanner_peek(scanner, i);
        is_valid = (next & 0xC0U) == 0x80;
        code_point = code_point << 6U | (next & 0x3FU);
    }
    if (!is_valid || !is_scalar_value(code_point) || get_encoded_length(code_point) != length) {
        compilation_fail(scanner->compilation, MDP_INVALID_PROGRAM, scanner->location,
                         "the text must be UTF-8 without NUL; got the byte 0x%02X", first);
    }
    return code_point;
}

void scanner_advance(Scanner *scanner) {
    uint32_t code_point = scanner_peek_code_point(scanner);
    if (code_point == '\n' || code_point == '\r') {
        scanner->cursor += code_point == '\r' && scanner_peek(scanner, 1) == '\n' ? 2 : 1;
        scanner->location = (Location){scanner->location.line + 1, 1};
    } else if (code_point != 0) {
        scanner->cursor += get_encoded_length(code_point);
        scanner->location.column++;
    }
}

/* Appends decimal digits, which underscores may separate, and returns how many there were. */
static int scan_digits(Scanner *scanner, char digits[static MAX_NUMBER_DIGITS + 1]) {
    size_t length = strlen(digits);
    int count = 0;
    for (; is_digit(scanner_peek(scanner, 0)); count++) {
        compilation_check_limit(scanner->compilation, (double)length + 1, MAX_NUMBER_DIGITS,
                                "digits in a number");
        digits[length++] = *scanner->cursor;
        scanner_advance(scanner);
        if (scanner_peek(scanner, 0) == '_' && is_digit(scanner_peek(scanner, 1))) {
            scanner_advance(scanner);
        }
    }
    digits[length] = '\0';
    return count;
}

static long scan_exponent(Scanner *scanner) {
    char sign = scanner_peek(scanner, 1);
    bool has_sign = sign == '+' || sign == '-';
    if ((scanner_peek(scanner, 0) != 'e' && scanner_peek(scanner, 0) != 'E') ||
        !is_digit(scanner_peek(scanner, has_sign ? 2 : 1))) {
        return 0;
    }
    while (!is_digit(scanner_peek(scanner, 0))) {
        scanner_advance(scanner);
    }
    char digits[MAX_NUMBER_DIGITS + 1] = "";
    scan_digits(scanner, digits);
    long exponent = strtol(digits, nullptr, 10);
    exponent = exponent < INT16_MAX ? exponent : INT16_MAX;
    return sign == '-' ? -exponent : exponent;
}

/* strtod gets digits and an exponent but no decimal point, which would depend on the locale. */
double scan_number(Scanner *scanner) {
    char digits[MAX_NUMBER_DIGITS + 32] = "";
    int fraction_digits = 0;
    scan_digits(scanner, digits);
    if (scanner_peek(scanner, 0) == '.') {
        scanner_advance(scanner);
        fraction_digits = scan_digits(scanner, digits);
    }
    size_t length = strlen(digits);
    snprintf(digits + length, sizeof digits - length, "e%ld",
             scan_exponent(scanner) - fraction_digits);
    return strtod(digits, nullptr);
}

static void append_code_point(Scanner *scanner, CharacterArray *text, uint32_t code_point) {
    size_t length = get_encoded_length(code_point);
    uint32_t prefix = length > 1 ? 0xFF00U >> length : 0;
    APPEND(scanner->compilation, text, (char)(prefix | code_point >> (6 * (length - 1))));
    for (size_t i = length - 1; i-- > 0;) {
        APPEND(scanner->compilation, text, (char)(0x80U | ((code_point >> (6 * i)) & 0x3FU)));
    }
}

static uint32_t scan_hexadecimal_escape(Scanner *scanner, size_t digit_count) {
    char digits[9] = "";
    Location start = scanner->location;
    for (size_t i = 0; i < digit_count; i++) {
        digits[i] = scanner_peek(scanner, 0);
        scanner_advance(scanner);
    }
    uint32_t code_point = (uint32_t)strtoul(digits, nullptr, 16);
    if (strspn(digits, "0123456789abcdefABCDEF") != digit_count || !is_scalar_value(code_point)) {
        compilation_fail(scanner->compilation, MDP_INVALID_PROGRAM, start,
                         "this escape needs %zu hexadecimal digits that name a character",
                         digit_count);
    }
    return code_point;
}

/* The cursor is just after a backslash. */
static void scan_escape(Scanner *scanner, bool is_raw, CharacterArray *text) {
    static const char LETTERS[] = "\\'\"abfnrtv";
    static const char MEANINGS[] = "\\'\"\a\b\f\n\r\t\v";
    char letter = scanner_peek(scanner, 0);
    uint32_t code_point = scanner_peek_code_point(scanner);
    const char *simple = letter != '\0' ? strchr(LETTERS, letter) : nullptr;
    if (!is_raw && (is_digit(letter) || letter == 'N')) {
        compilation_fail(scanner->compilation, MDP_INVALID_PROGRAM, scanner->location,
                         "octal and named escapes are not supported; write the character itself");
    }
    scanner_advance(scanner);
    if (!is_raw && simple) {
        append_code_point(scanner, text, (uint32_t)MEANINGS[simple - LETTERS]);
    } else if (!is_raw && (letter == 'x' || letter == 'u' || letter == 'U')) {
        size_t digit_count = 2U << (unsigned)((letter != 'x') + (letter == 'U'));
        append_code_point(scanner, text, scan_hexadecimal_escape(scanner, digit_count));
    } else if (letter != '\0' && (is_raw || !is_line_break(letter))) {
        append_code_point(scanner, text, '\\');
        append_code_point(scanner, text, code_point);
    }
}

/* Moves past `count` quotes if they are at the cursor. */
static bool skip_quotes(Scanner *scanner, char quote, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (scanner_peek(scanner, i) != quote) {
            return false;
        }
    }
    scanner->cursor += count;
    scanner->location.column += (int32_t)count;
    return true;
}

Symbol scan_string(Scanner *scanner, bool is_raw) {
    Location start = scanner->location;
    char quote = *scanner->cursor;
    size_t quote_count = skip_quotes(scanner, quote, 3) ? 3 : skip_quotes(scanner, quote, 1);
    CharacterArray text = {};
    while (!skip_quotes(scanner, quote, quote_count)) {
        uint32_t code_point = scanner_peek_code_point(scanner);
        if (code_point == 0 || (quote_count == 1 && is_line_break(*scanner->cursor))) {
            compilation_fail(scanner->compilation, MDP_INVALID_PROGRAM, start,
                             "this string has no closing quote");
        }
        scanner_advance(scanner);
        if (code_point == '\\') {
            scan_escape(scanner, is_raw, &text);
        } else {
            append_code_point(scanner, &text, code_point == '\r' ? '\n' : code_point);
        }
    }
    return compilation_intern(scanner->compilation, text.items ? text.items : "", text.count);
}
