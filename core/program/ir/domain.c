#include "core/program/ir/domain.h"

#include "core/base/simd.h"

#include <stdlib.h>
#include <string.h>

static int compare_entries(const void *left, const void *right) {
    double a = ((const DomainEntry *)left)->number;
    double b = ((const DomainEntry *)right)->number;
    return (a > b) - (a < b);
}

int32_t domain_create(Compilation *compilation, const double *numbers, int32_t count,
                      Domain *domain) {
    DomainEntry *sorted = ALLOCATE(compilation, DomainEntry, count);
    bool is_ascending = true;
    bool is_consecutive = true;
    for (int32_t i = 0; i < count; i++) {
        sorted[i] = (DomainEntry){numbers[i], i};
        is_ascending &= i == 0 || numbers[i - 1] < numbers[i];
        is_consecutive &= numbers[i] == numbers[0] + i;
    }
    if (!is_ascending) {
        compilation_count_steps(compilation, 4 * (int64_t)count);
        qsort(sorted, (size_t)count, sizeof *sorted, compare_entries);
    }
    *domain = (Domain){count, numbers, sorted, is_consecutive};
    for (int32_t i = 1; i < count; i++) {
        if (sorted[i].number == sorted[i - 1].number) {
            return sorted[i].index;
        }
    }
    return MDP_NONE;
}

int32_t domain_locate(const Domain *domain, double number) {
    const DomainEntry *entry = domain->sorted;
    for (int32_t count = domain->count; count > 1; count -= count / 2) {
        entry += entry[count / 2].number <= number ? count / 2 : 0;
    }
    if (entry + 1 < domain->sorted + domain->count &&
        entry[1].number - number < number - entry->number) {
        entry++;
    }
    return matches_declared_value(number, entry->number) ? entry->index : MDP_NONE;
}

/* Writes each number's offset from `first` if that is an index below `size`, and else -1. Returns
 * how many are not. */
VECTOR_CLONES static int64_t locate_consecutive(const double *numbers, double first, double size,
                                                double *restrict indices, int32_t count) {
    int64_t miss_count = 0;
    for (int32_t i = 0; i < count; i++) {
        double index = numbers[i] - first;
        bool is_hit = (index >= 0) & (index < size) & (floor(index) == index);
        indices[i] = is_hit ? index : -1;
        miss_count += !is_hit;
    }
    return miss_count;
}

void domain_locate_all(const Domain *domain, const double *numbers, double *indices,
                       int32_t count) {
    double size = domain->is_consecutive ? domain->count : 0;
    if (locate_consecutive(numbers, domain->numbers[0], size, indices, count) > 0) {
        for (int32_t i = 0; i < count; i++) {
            indices[i] = indices[i] < 0 ? domain_locate(domain, numbers[i]) : indices[i];
        }
    }
}

mdp_value decode_scalar(const Compilation *compilation, double number, bool is_boolean) {
    if (number == NONE_CODE) {
        return (mdp_value){.type = MDP_VALUE_NULL};
    }
    double symbol = ((number - NONE_CODE) / SYMBOL_SPACING) - 1;
    if (symbol >= 0 && symbol < (double)compilation->strings.count) {
        return (mdp_value){MDP_VALUE_STRING,
                           .string = symbol_get_text(compilation, (Symbol)symbol)};
    }
    return (mdp_value){is_boolean ? MDP_VALUE_BOOLEAN : MDP_VALUE_NUMBER, .number = number + 0};
}

static bool is_numeric(const mdp_value *value) {
    return value->type == MDP_VALUE_NUMBER || value->type == MDP_VALUE_BOOLEAN;
}

bool matches_declared_scalar(const mdp_value *value, const mdp_value *declared) {
    if (is_numeric(declared)) {
        return is_numeric(value) && matches_declared_value(value->number, declared->number);
    }
    return value->type == declared->type &&
           (value->type == MDP_VALUE_NULL || strcmp(value->string, declared->string) == 0);
}

void append_message(const Compilation *compilation, mdp_program_error *error, const char *message,
                    const double *arguments, int32_t argument_count) {
    for (int32_t i = 0; i < argument_count && strstr(message, "{}"); i++) {
        const char *placeholder = strstr(message, "{}");
        diagnostic_append(error, "%.*s", (int)(placeholder - message), message);
        mdp_value argument = decode_scalar(compilation, arguments[i], false);
        diagnostic_append_value(error, &argument);
        message = placeholder + 2;
    }
    diagnostic_append(error, "%s", message);
}
