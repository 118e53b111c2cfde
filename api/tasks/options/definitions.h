/* The request fields other than the model's: their types, ranges and the tasks that accept them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A set of tasks is a mask of these bits. */
enum {
    TASK_SOLVE = 1 << 0,
    TASK_VALIDATE = 1 << 1,
    TASK_EVALUATE = 1 << 2,
    TASK_VERIFY = 1 << 3,
    TASK_SIMULATE = 1 << 4,
    TASK_LEARN = 1 << 5,
};

/* The `include` bits that the API handles itself, above the MDP_INCLUDE_ bits. */
enum { INCLUDE_SPARSE_MODEL = 1 << 16, INCLUDE_MARGINALS = 1 << 17 };

/* One value of an enumerated option. An array of them ends with a zeroed entry. */
typedef struct {
    const char *name;
    int value;
    unsigned tasks;
} Choice;

extern const Choice TASK_CHOICES[], CRITERION_CHOICES[], METHOD_CHOICES[];
const char *choice_get_name(const Choice *choices, int value);

/* The values of the scalar options. An absent one is 0, unless options_read sets a default. */
typedef struct {
    int criterion, method;
    unsigned include;
    double discount, horizon, tolerance, theta, time_limit, exploration, learning_rate;
    int64_t max_iterations, steps, episodes, seed, trace_limit;
    bool allow_partial, allow_infinite;
} Options;

typedef struct {
    double minimum, maximum;
    bool is_integer;
    const char *description;
} Range;

typedef enum {
    OPTION_ARRAY, /* read later, once the model's names are known */
    OPTION_NUMBER,
    OPTION_INTEGER,
    OPTION_BOOLEAN,
    OPTION_KEYWORD,
    OPTION_KEYWORD_SET,
} OptionType;

typedef struct {
    const char *name;
    unsigned tasks;
    OptionType type;
    size_t offset; /* in Options */
    const Range *range;
    const Choice *choices;
} Option;

extern const Option OPTIONS[]; /* ends with a zeroed entry */
/* Returns nullptr if there is no such option. */
const Option *find_option(const char *name);
