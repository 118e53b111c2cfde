/* Spelling suggestions by edit distance. */
#pragma once

#include <stddef.h>

/* Returns the case-insensitive edit distance, or SIZE_MAX if it is too large for a typo. */
size_t spelling_compute_distance(const char *typed, size_t typed_length, const char *known,
                                 size_t known_length);

/* Initialize with {.typed = word}, then call spelling_add_candidate for each known word. */
typedef struct {
    const char *typed;
    const char *nearest; /* nullptr if no candidate is close enough */
    size_t edits;
} Spelling;

void spelling_add_candidate(Spelling *spelling, const char *known);
