#include "server/base/option_list.h"

#include <stdlib.h>

bool options_add(OptionList *list, const char *name, const char *value) {
    ApiOption *items = reallocarray(list->items, list->count + 1, sizeof *items);
    if (!items) {
        return false;
    }
    list->items = items;
    char *name_copy = malloc(strlen(name) + strlen(value) + 2);
    if (!name_copy) {
        return false;
    }
    char *value_copy = stpcpy(name_copy, name) + 1;
    memcpy(value_copy, value, strlen(value) + 1);
    items[list->count++] = (ApiOption){name_copy, value_copy};
    return true;
}

void options_free(OptionList *list) {
    for (size_t i = 0; i < list->count; i++) {
        free((char *)list->items[i].name);
    }
    free(list->items);
    *list = (OptionList){};
}
