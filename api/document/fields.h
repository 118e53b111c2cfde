/* The table of known fields: the type of each, and the model forms that accept it. */
#pragma once

#include "api/document/array.h"

typedef enum {
    FIELD_JSON,
    FIELD_ARRAY,
    FIELD_TRANSITIONS,
    FIELD_REWARDS,
    FIELD_GYMNASIUM,
    FIELD_DOCUMENTS,
} FieldKind;

/* How a FIELD_ARRAY relates to the model's names, which determines the other ways to write it. */
typedef enum {
    LAYOUT_POSITIONAL,
    LAYOUT_BY_ACTION,       /* or an object keyed by action */
    LAYOUT_NAME,            /* one name */
    LAYOUT_NAME_LIST,       /* a list of names */
    LAYOUT_STATE_SET,       /* a list of names, or a boolean mask by state */
    LAYOUT_BY_STATE,        /* or an object keyed by state, in which a missing state is 0 or null */
    LAYOUT_BY_STATE_OR_ALL, /* likewise, or one number for all states */
    LAYOUT_BY_EVERY_STATE,  /* or an object keyed by state, which must be complete */
    LAYOUT_BY_STATE_ACTION, /* or an object keyed by state, of arrays or objects by action */
} FieldLayout;

/* The model forms, as bit flags. */
enum {
    FORM_DENSE = 1,
    FORM_PAIRS = 2,
    FORM_TABLE = 4,
    FORM_GYMNASIUM = 8,
    FORM_TEMPLATE = 16,
    FORM_STORED = 32,
    FORM_STAGES = 64, /* a field allowed here applies to every stage */
    FORM_PROGRAM = 128,
};

typedef struct {
    const char *name;
    FieldKind kind;
    ElementType type;
    unsigned forms; /* FORM_* flags; 0 for an option */
    FieldLayout layout;
} FieldRule;

/* Replaces the rule of `terminal_states` if it is given as booleans. */
extern const FieldRule TERMINAL_MASK_RULE;

/* Returns the field that `title` names, ignoring case and punctuation, or nullptr. */
const char *find_field_by_title(const char *title, size_t length);
/* Returns the rule for `name`, or a FIELD_JSON rule if there is none. */
const FieldRule *find_field_rule(const char *name);
/* Enumerates the names of the model fields. Returns nullptr past the last one. */
const char *get_model_field_name(size_t index);
