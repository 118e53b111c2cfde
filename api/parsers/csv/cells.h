/* Parses numbers and booleans in spreadsheet notation. */
#pragma once

#include <stddef.h>

enum { POINT, COMMA, SEPARATOR_COUNT };

/* Evidence about a file's decimal separator. A cell such as 1,250 is ambiguous, and is resolved
 * from the other cells. */
typedef struct {
    bool proven[SEPARATOR_COUNT];    /* some cell is valid only with this decimal separator */
    bool ambiguous[SEPARATOR_COUNT]; /* in some cell it could also group thousands */
    bool groups[SEPARATOR_COUNT];    /* input: whether it groups thousands in ambiguous cells */
} SeparatorEvidence;

static inline bool is_cell_end(const char *at, char separator) {
    return *at == separator || *at == '\n' || *at == '\r';
}

/* Fast path for a cell of only digits and a decimal separator. *limit must be NUL. Returns the
 * cell's end, or nullptr. */
const char *parse_plain_number(const char *text, const char *limit, char separator,
                               SeparatorEvidence *evidence, double *value);

/* These parse a whole NUL-terminated cell. An empty cell is NaN or false. */
bool parse_cell_number(const char *text, size_t length, SeparatorEvidence *evidence, double *value);
/* Also accepts a fraction, such as 1/3. */
bool parse_cell_probability(const char *text, size_t length, SeparatorEvidence *evidence,
                            double *value);
bool parse_cell_boolean(const char *text, bool *value);
