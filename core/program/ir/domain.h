/* The values of a state variable, and the conversion of scalars to and from doubles. */
#pragma once

#include "core/program/ir/operations.h"

typedef struct {
    double number;
    int32_t index;
} DomainEntry;

typedef struct {
    int32_t count;
    const double *numbers;     /* [count] in the declared order */
    const DomainEntry *sorted; /* [count] ascending */
    bool is_consecutive;       /* each number is 1 above the one before */
} Domain;

/* Keeps `numbers`. Returns the index of one that repeats an earlier one, or MDP_NONE. */
int32_t domain_create(Compilation *compilation, const double *numbers, int32_t count,
                      Domain *domain);
/* The index of the nearest value if `number` matches it, or MDP_NONE. */
int32_t domain_locate(const Domain *domain, double number);
void domain_locate_all(const Domain *domain, const double *numbers, double *indices, int32_t count);

/* Whether `number` is within 1e-9 of `declared`, relative above 1. */
static inline bool matches_declared_value(double number, double declared) {
    return fabs(number - declared) <= 1e-9 * (fabs(declared) > 1 ? fabs(declared) : 1);
}

/* The scalar that `number` encodes. It refers to the compilation's strings. */
mdp_value decode_scalar(const Compilation *compilation, double number, bool is_boolean);
/* Whether two scalars are equal, with numbers as in matches_declared_value. */
bool matches_declared_scalar(const mdp_value *value, const mdp_value *declared);
/* Appends `message` to the error's, with an encoded scalar in place of each "{}". */
void append_message(const Compilation *compilation, mdp_program_error *error, const char *message,
                    const double *arguments, int32_t argument_count);
