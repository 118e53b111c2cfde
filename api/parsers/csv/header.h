/* Finds the header line of a CSV table and its delimiter, and checks the lines above it. */
#pragma once

#include "api/document/columns.h"
#include "api/parsers/csv/tokenizer.h"

typedef struct {
    const char *start;
    int32_t line; /* from 1 */
    char delimiter;
} CsvHeader;

/* Finds the line whose cells, split at one of `delimiters`, match the most column titles. */
bool csv_find_header(const char *text, const ColumnOptions *options, const char *delimiters,
                     CsvHeader *header);
/* Whether rows start with a quoted row number for which the header has no cell, as R's write.table
 * writes them. */
bool csv_has_unlabeled_row_numbers(const CsvHeader *header);
/* Rejects a line above the header that could be meant as data or as a field of the request. */
bool csv_check_preamble(const CsvTokenizer *tokenizer, const char *text, const CsvHeader *header,
                        const uint8_t *roles, size_t role_count);

constexpr char CSV_DELIMITERS[] = ",;\t|";
