#include "core/program/syntax/lexer.h"

#include "core/program/base/limits.h"
#include "core/program/syntax/scanner.h"

#include <stdcountof.h>
#include <string.h>

typedef struct {
    const char *text;
    const char *advice; /* nullptr if the language has it */
} Reserved;

static const char USE_IF[] = "put the rest of the loop's body under an `if`";
static const char NO_IMPORTS[] = "sqrt, exp, log, floor, ceil, inf and the draws are built in";
static const char NO_EXCEPTIONS[] = "test the condition with `if`, or exclude it with require()";
static const char NO_GLOBALS[] = "return the new value from the function and assign it";
static const char NO_COROUTINES[] = "write a function that returns a list";
static const char NO_BITS[] = "use `and`, `or` and `not` for conditions, and ** for powers";

static const Reserved KEYWORDS[] = {
    {"and", nullptr},
    {"def", nullptr},
    {"elif", nullptr},
    {"else", nullptr},
    {"False", nullptr},
    {"for", nullptr},
    {"if", nullptr},
    {"in", nullptr},
    {"is", nullptr},
    {"None", nullptr},
    {"not", nullptr},
    {"or", nullptr},
    {"pass", nullptr},
    {"return", nullptr},
    {"True", nullptr},
    {"while", "write `for _ in range(limit):` with an `if` inside"},
    {"break", USE_IF},
    {"continue", USE_IF},
    {"import", NO_IMPORTS},
    {"from", NO_IMPORTS},
    {"as", NO_IMPORTS},
    {"class", "use lists, dicts and functions"},
    {"lambda", "define a function with `def`, or name a rate `lam`"},
    {"assert", NO_EXCEPTIONS},
    {"try", NO_EXCEPTIONS},
    {"except", NO_EXCEPTIONS},
    {"finally", NO_EXCEPTIONS},
    {"raise", NO_EXCEPTIONS},
    {"with", "assign the value to a name"},
    {"del", "build a new list with a slice or a comprehension"},
    {"global", NO_GLOBALS},
    {"nonlocal", NO_GLOBALS},
    {"yield", NO_COROUTINES},
    {"async", NO_COROUTINES},
    {"await", NO_COROUTINES},
};

/* An operator comes before those that are a prefix of it. */
static const Reserved OPERATORS[] = {
    {"(", nullptr},   {")", nullptr},
    {"[", nullptr},   {"]", nullptr},
    {"{", nullptr},   {"}", nullptr},
    {",", nullptr},   {";", nullptr},
    {"**=", nullptr}, {"//=", nullptr},
    {"**", nullptr},  {"//", nullptr},
    {"+=", nullptr},  {"-=", nullptr},
    {"*=", nullptr},  {"/=", nullptr},
    {"%=", nullptr},  {"==", nullptr},
    {"!=", nullptr},  {"<=", nullptr},
    {">=", nullptr},  {"->", nullptr},
    {"<<", NO_BITS},  {">>", NO_BITS},
    {"&", NO_BITS},   {"|", NO_BITS},
    {"^", NO_BITS},   {"~", NO_BITS},
    {"!", NO_BITS},   {":=", "assign the value in a statement of its own"},
    {"+", nullptr},   {"@", "write sum(a * b for a, b in zip(x, y)) for a dot product"},
    {"-", nullptr},   {"*", nullptr},
    {"/", nullptr},   {"%", nullptr},
    {"<", nullptr},   {">", nullptr},
    {"=", nullptr},   {":", nullptr},
    {".", nullptr},
};

typedef struct {
    Scanner scanner;
    ARRAY_OF(Token) tokens;
    ARRAY_OF(Token) open_brackets;
    /* The white space before each open block, and before the latest line. */
    const char *indentation;
    size_t indent_lengths[MAX_SYNTAX_DEPTH + 1];
    int32_t block_depth;
} Lexer;

static void add_token(Lexer *lexer, Token token) {
    compilation_count_steps(lexer->scanner.compilation, 1);
    APPEND(lexer->scanner.compilation, &lexer->tokens, token);
}

static void add_layout_token(Lexer *lexer, TokenKind kind, const char *description) {
    add_token(lexer,
              (Token){.kind = kind, .text = description, .location = lexer->scanner.location});
}

/* Approximates Unicode's letters by the blocks of alphabets and ideographs. */
static bool is_name_character(uint32_t c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == 0xB5 || (c >= 0xC0 && c < 0x2000 && c != 0xD7 && c != 0xF7) ||
           (c >= 0x3040 && c < 0xD800);
}

static void add_reserved_token(Lexer *lexer, const Reserved *reserved, Location location) {
    if (reserved->advice) {
        compilation_fail(lexer->scanner.compilation, MDP_INVALID_PROGRAM, location,
                         "`%s` is not part of the language; %s", reserved->text, reserved->advice);
    }
    add_token(lexer, (Token){.kind = TOKEN_RESERVED, .text = reserved->text, .location = location});
}

static void scan_string_token(Lexer *lexer, bool is_raw, Location location) {
    Symbol symbol = scan_string(&lexer->scanner, is_raw);
    add_token(lexer, (Token){TOKEN_STRING, symbol, "a string", 0, location});
}

static void scan_word(Lexer *lexer) {
    Scanner *scanner = &lexer->scanner;
    Location location = scanner->location;
    const char *start = scanner->cursor;
    while (is_name_character(scanner_peek_code_point(scanner))) {
        scanner_advance(scanner);
    }
    size_t length = (size_t)(scanner->cursor - start);
    Symbol symbol = compilation_intern(scanner->compilation, start, length);
    const char *text = symbol_get_text(scanner->compilation, symbol);
    if (length == 1 && (scanner_peek(scanner, 0) == '"' || scanner_peek(scanner, 0) == '\'')) {
        if (*text != 'r') {
            compilation_fail(scanner->compilation, MDP_INVALID_PROGRAM, location,
                             "the string prefix `%s` is not supported; write a plain string", text);
        }
        scan_string_token(lexer, true, location);
        return;
    }
    for (size_t i = 0; i < countof(KEYWORDS); i++) {
        if (*text == *KEYWORDS[i].text && strcmp(text, KEYWORDS[i].text) == 0) {
            add_reserved_token(lexer, &KEYWORDS[i], location);
            return;
        }
    }
    add_token(lexer, (Token){TOKEN_NAME, symbol, text, 0, location});
}

static void match_bracket(Lexer *lexer, Token token) {
    static const char BRACKETS[] = "()[]{}";
    Compilation *compilation = lexer->scanner.compilation;
    const char *bracket = strchr(BRACKETS, *token.text);
    if (!bracket) {
        return;
    }
    if ((bracket - BRACKETS) % 2 == 0) {
        APPEND(compilation, &lexer->open_brackets, token);
        return;
    }
    size_t depth = lexer->open_brackets.count--;
    if (depth == 0 || *lexer->open_brackets.items[depth - 1].text != bracket[-1]) {
        compilation_fail(compilation, MDP_INVALID_PROGRAM, token.location,
                         "`%c` has no matching `%c`", *bracket, bracket[-1]);
    }
}

static void scan_operator(Lexer *lexer) {
    Scanner *scanner = &lexer->scanner;
    for (size_t i = 0; i < countof(OPERATORS); i++) {
        size_t length = strlen(OPERATORS[i].text);
        if (length <= (size_t)(scanner->end - scanner->cursor) &&
            memcmp(scanner->cursor, OPERATORS[i].text, length) == 0) {
            add_reserved_token(lexer, &OPERATORS[i], scanner->location);
            match_bracket(lexer, lexer->tokens.items[lexer->tokens.count - 1]);
            scanner->cursor += length;
            scanner->location.column += (int32_t)length;
            return;
        }
    }
    compilation_fail(scanner->compilation, MDP_INVALID_PROGRAM, scanner->location,
                     "unexpected character U+%04X", scanner_peek_code_point(scanner));
}

static void scan_token(Lexer *lexer) {
    Scanner *scanner = &lexer->scanner;
    Location location = scanner->compilation->location = scanner->location;
    char first = *scanner->cursor;
    if (is_digit(first) || (first == '.' && is_digit(scanner_peek(scanner, 1)))) {
        add_token(lexer, (Token){TOKEN_NUMBER, 0, "a number", scan_number(scanner), location});
        if (is_name_character(scanner_peek_code_point(scanner))) {
            compilation_fail(
                scanner->compilation, MDP_INVALID_PROGRAM, location,
                "a number must be decimal, with no letter after it; write 2 * x for a product");
        }
    } else if (first == '"' || first == '\'') {
        scan_string_token(lexer, false, location);
    } else if (is_name_character(scanner_peek_code_point(scanner))) {
        scan_word(lexer);
    } else {
        scan_operator(lexer);
    }
}

/* Skips spaces, comments and escaped line breaks; with `joins_lines`, all line breaks. */
static void skip_white_space(Scanner *scanner, bool joins_lines) {
    for (bool in_comment = false; scanner->cursor < scanner->end; scanner_advance(scanner)) {
        char character = *scanner->cursor;
        in_comment = (in_comment || character == '#') && !is_line_break(character);
        if (!in_comment && character == '\\' && is_line_break(scanner_peek(scanner, 1))) {
            scanner_advance(scanner);
        } else if (!in_comment && character != ' ' && character != '\t' && character != '\f' &&
                   !(joins_lines && is_line_break(character))) {
            return;
        }
    }
}

/* A block's indentation must extend that of the block around it, tab for tab. */
static void update_indentation(Lexer *lexer, const char *line) {
    Scanner *scanner = &lexer->scanner;
    size_t length = strspn(line, " \t");
    if (length > lexer->indent_lengths[lexer->block_depth]) {
        scanner->compilation->location = scanner->location;
        compilation_check_limit(scanner->compilation, lexer->block_depth + 1, MAX_SYNTAX_DEPTH,
                                "levels of indentation");
        lexer->indent_lengths[++lexer->block_depth] = length;
        add_layout_token(lexer, TOKEN_INDENT, "an indented line");
    }
    for (; length < lexer->indent_lengths[lexer->block_depth]; lexer->block_depth--) {
        add_layout_token(lexer, TOKEN_DEDENT, "the end of the block");
    }
    size_t previous_length = strspn(lexer->indentation, " \t");
    if (length != lexer->indent_lengths[lexer->block_depth] ||
        memcmp(line, lexer->indentation, length < previous_length ? length : previous_length) !=
            0) {
        compilation_fail(scanner->compilation, MDP_INVALID_PROGRAM, scanner->location,
                         "this line's indentation matches no enclosing block");
    }
    lexer->indentation = line;
}

static void scan_logical_line(Lexer *lexer, bool is_expression) {
    Scanner *scanner = &lexer->scanner;
    const char *line = scanner->cursor;
    skip_white_space(scanner, is_expression);
    if (scanner->cursor < scanner->end && !is_line_break(*scanner->cursor)) {
        update_indentation(lexer, is_expression ? "" : line);
        while (scanner->cursor < scanner->end && !is_line_break(*scanner->cursor)) {
            scan_token(lexer);
            skip_white_space(scanner, is_expression || lexer->open_brackets.count > 0);
        }
        add_layout_token(lexer, TOKEN_NEWLINE, "the end of the line");
    }
    scanner_advance(scanner);
}

const Token *tokenize(Compilation *compilation, const char *text, size_t length,
                      bool is_expression) {
    compilation_check_limit(compilation, (double)length, MDP_PROGRAM_MAX_TEXT_BYTES,
                            "bytes of text");
    Lexer lexer = {.scanner = {compilation, text, text + length, {1, 1}}, .indentation = ""};
    if (scanner_peek_code_point(&lexer.scanner) == 0xFEFF) { /* a byte order mark */
        lexer.scanner.cursor += 3;
    }
    while (lexer.scanner.cursor < lexer.scanner.end) {
        scan_logical_line(&lexer, is_expression);
    }
    if (lexer.open_brackets.count > 0) {
        Token bracket = lexer.open_brackets.items[lexer.open_brackets.count - 1];
        compilation_fail(compilation, MDP_INVALID_PROGRAM, bracket.location, "`%s` is never closed",
                         bracket.text);
    }
    update_indentation(&lexer, "");
    add_layout_token(&lexer, TOKEN_END, "the end of the text");
    return lexer.tokens.items;
}
