/* A list of options that owns its strings. */
#pragma once

#include "api/base/request.h"

/* Zero-initialize. */
typedef struct {
    ApiOption *items;
    size_t count;
} OptionList;

/* Copies both strings. Returns false on allocation failure. */
[[nodiscard]] bool options_add(OptionList *list, const char *name, const char *value);
void options_free(OptionList *list);
