/* Interprets the names in a table's cells, which in CSV may spell numbers. */
#pragma once

#include "api/document/document.h"

/* A table's state names or its action names. */
typedef struct {
    Table *table;
    Names *names;
    bool is_state;
    bool is_localized;   /* all are numbers, written with the file's separators */
    bool merges_numbers; /* the string "1" stands for the number 1 if the table has both */
} NameColumn;

NameColumn name_column_create(const Document *document, Table *table, bool is_state);
/* Returns the model's name for the table's name at `index`. */
Name name_column_interpret(const NameColumn *column, int32_t index);
/* Returns the index in `names` of the table's name at `index`, or MDP_NONE. */
int32_t name_column_find(const NameColumn *column, int32_t index, const Names *names);
