#include "core/base/spelling.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

constexpr int MAX_WORD_BYTES = 64;

static bool equals_ignoring_case(char left, char right) {
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

static size_t min_size(size_t left, size_t right) {
    return left < right ? left : right;
}

/* Optimal string alignment distance: insertions, deletions, substitutions and transpositions. */
size_t spelling_compute_distance(const char *typed, size_t typed_length, const char *known,
                                 size_t known_length) {
    size_t max_distance =
        min_size((typed_length > known_length ? typed_length : known_length) / 3, 3);
    if (typed_length > MAX_WORD_BYTES || known_length > MAX_WORD_BYTES ||
        typed_length > known_length + max_distance || known_length > typed_length + max_distance) {
        return SIZE_MAX;
    }
    /* Only the band within max_distance of the diagonal is computed. */
    uint8_t edits[MAX_WORD_BYTES + 1][MAX_WORD_BYTES + 1];
    for (size_t i = 0; i <= typed_length; i++) {
        memset(edits[i], MAX_WORD_BYTES, sizeof edits[i]);
        for (size_t j = i - min_size(i, max_distance);
             j <= min_size(i + max_distance, known_length); j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = min_size(min_size(edits[i - 1][j], edits[i][j - 1]) + 1,
                                edits[i - 1][j - 1] +
                                    !equals_ignoring_case(typed[i - 1], known[j - 1]));
            }
            if (i > 1 && j > 1 && equals_ignoring_case(typed[i - 1], known[j - 2]) &&
                equals_ignoring_case(typed[i - 2], known[j - 1])) {
                best = min_size(best, edits[i - 2][j - 2] + 1);
            }
            edits[i][j] = (uint8_t)best;
        }
    }
    size_t distance = edits[typed_length][known_length];
    return distance <= max_distance ? distance : SIZE_MAX;
}

void spelling_add_candidate(Spelling *spelling, const char *known) {
    size_t edits =
        spelling_compute_distance(spelling->typed, strlen(spelling->typed), known, strlen(known));
    if (edits < (spelling->nearest ? spelling->edits : SIZE_MAX)) {
        spelling->nearest = known;
        spelling->edits = edits;
    }
}
