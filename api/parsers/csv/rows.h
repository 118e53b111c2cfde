/* Converts the cells of a CSV table to table rows. */
#pragma once

#include "api/document/table.h"
#include "api/parsers/csv/cells.h"
#include "api/parsers/csv/tokenizer.h"

typedef struct {
    int32_t next;
    double probability;
} MatrixEntry;

typedef struct {
    CsvTokenizer tokenizer;
    Table *table;
    SeparatorEvidence evidence;
    int32_t ambiguous_line[SEPARATOR_COUNT]; /* the first ambiguous use of each separator */
    /* From the header. */
    uint8_t *roles; /* [width] */
    size_t width;
    unsigned columns;    /* bit mask of the roles */
    int32_t *successors; /* [width] a matrix's next state for each column; otherwise nullptr */
    /* The current row. */
    TableRow row;
    MatrixEntry *entries; /* [entry_count] of a matrix */
    size_t entry_count;
    bool has_content;
} CsvRowReader;

/* Makes the reader its tokenizer's user, from the next row on. */
void csv_start_rows(CsvRowReader *reader);
/* Adds a name to the table as the row's `column`. Returns false on error. */
bool csv_store_name(CsvRowReader *reader, Column column, const char *text, size_t length);
