#include "api/document/fields.h"

#include <ctype.h>
#include <stdcountof.h>

enum {
    ANY_FORM = FORM_DENSE | FORM_PAIRS | FORM_TABLE | FORM_GYMNASIUM | FORM_STAGES | FORM_TEMPLATE |
               FORM_STORED,
};

/* Model fields must come first, for get_model_field_name. */
static const FieldRule RULES[] = {
    {"P", FIELD_ARRAY, ELEMENT_NUMBER, FORM_DENSE, LAYOUT_BY_ACTION},
    {"R", FIELD_ARRAY, ELEMENT_NUMBER, FORM_DENSE | FORM_PAIRS, LAYOUT_BY_ACTION},
    {"axes", FIELD_JSON, .forms = FORM_DENSE | FORM_STAGES},
    {"pair_state", FIELD_ARRAY, ELEMENT_INTEGER, .forms = FORM_PAIRS},
    {"pair_action", FIELD_ARRAY, ELEMENT_INTEGER, .forms = FORM_PAIRS},
    {"P_indptr", FIELD_ARRAY, ELEMENT_INTEGER, .forms = FORM_PAIRS},
    {"P_indices", FIELD_ARRAY, ELEMENT_INTEGER, .forms = FORM_PAIRS},
    {"P_data", FIELD_ARRAY, ELEMENT_NUMBER, .forms = FORM_PAIRS},
    {"pair_done_probability", FIELD_ARRAY, ELEMENT_NUMBER, .forms = FORM_PAIRS},
    {"transitions", FIELD_TRANSITIONS, .forms = FORM_TABLE},
    {"rewards", FIELD_REWARDS, .forms = FORM_TABLE},
    {"columns", FIELD_JSON, .forms = FORM_TABLE | FORM_STAGES},
    {"min_count", FIELD_JSON, .forms = FORM_TABLE | FORM_STAGES},
    {"drop_censored", FIELD_JSON, .forms = FORM_TABLE | FORM_STAGES},
    {"gymnasium", FIELD_GYMNASIUM, .forms = FORM_GYMNASIUM},
    {"template", FIELD_JSON, .forms = FORM_TEMPLATE},
    {"program", FIELD_JSON, .forms = FORM_PROGRAM},
    {"parameters", FIELD_JSON, .forms = FORM_TEMPLATE | FORM_PROGRAM},
    {"model_id", FIELD_JSON, .forms = FORM_STORED},
    {"stages", FIELD_DOCUMENTS, .forms = FORM_STAGES},
    {"states", FIELD_ARRAY, ELEMENT_NAME, ANY_FORM, LAYOUT_NAME_LIST},
    {"actions", FIELD_ARRAY, ELEMENT_NAME, ANY_FORM, LAYOUT_NAME_LIST},
    {"index_base", FIELD_JSON, .forms = ANY_FORM | FORM_PROGRAM},
    {"available", FIELD_ARRAY, ELEMENT_BOOLEAN, .forms = ANY_FORM},
    {"terminal_states", FIELD_ARRAY, ELEMENT_NAME, ANY_FORM, LAYOUT_STATE_SET},
    {"terminal_value", FIELD_ARRAY, ELEMENT_NUMBER, ANY_FORM, LAYOUT_BY_STATE_OR_ALL},
    {"objective", FIELD_JSON, .forms = ANY_FORM},
    {"normalize", FIELD_JSON, .forms = ANY_FORM},
    {"policy", FIELD_ARRAY, ELEMENT_NAME, 0, LAYOUT_BY_STATE},
    {"initial_policy", FIELD_ARRAY, ELEMENT_NAME, 0, LAYOUT_BY_STATE},
    {"at", FIELD_ARRAY, ELEMENT_NAME, 0, LAYOUT_NAME_LIST},
    {"start", FIELD_ARRAY, ELEMENT_NAME, 0, LAYOUT_NAME},
    {"value", FIELD_ARRAY, ELEMENT_NUMBER, 0, LAYOUT_BY_EVERY_STATE},
    {"initial_value", FIELD_ARRAY, ELEMENT_NUMBER, 0, LAYOUT_BY_STATE_OR_ALL},
    {"policy_probabilities", FIELD_ARRAY, ELEMENT_NUMBER, 0, LAYOUT_BY_STATE_ACTION},
    {"start_distribution", FIELD_ARRAY, ELEMENT_NUMBER, 0, LAYOUT_BY_STATE},
    {"policies", FIELD_DOCUMENTS, .forms = 0},
    {nullptr, FIELD_JSON, .forms = 0}, /* any other name */
};

const char *get_model_field_name(size_t index) {
    return index < countof(RULES) && RULES[index].forms ? RULES[index].name : nullptr;
}

const FieldRule *find_field_rule(const char *name) {
    const FieldRule *rule = RULES;
    while (rule->name && (*rule->name != *name || strcmp(rule->name, name) != 0)) {
        rule++;
    }
    return rule;
}

const FieldRule TERMINAL_MASK_RULE = {"terminal_states", FIELD_ARRAY, ELEMENT_BOOLEAN,
                                      .forms = ANY_FORM};

/* Field names have only ASCII letters and underscores, so they need no Unicode folding. */
static bool matches_folded_title(const char *name, const char *folded) {
    for (; *name; name++) {
        if (*name != '_' && tolower((unsigned char)*name) != *folded++) {
            return false;
        }
    }
    return *folded == '\0';
}

const char *find_field_by_title(const char *title, size_t length) {
    /* The options that need no rule of their own. */
    static const char *const OPTIONS[] = {
        "discount",      "horizon",        "criterion",  "method",   "tolerance",
        "theta",         "max_iterations", "time_limit", "include",  "trace_limit",
        "allow_partial", "allow_infinite", "steps",      "episodes", "seed",
        "exploration",   "learning_rate",  "task",
    };
    ShortString folded = utf8_fold_title(title, length);
    for (size_t i = 0; *folded.text && i < countof(RULES) + countof(OPTIONS); i++) {
        const char *name = i < countof(RULES) ? RULES[i].name : OPTIONS[i - countof(RULES)];
        if (name && matches_folded_title(name, folded.text)) {
            return name;
        }
    }
    return nullptr;
}
