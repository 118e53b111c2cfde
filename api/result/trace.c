#include "api/result/trace.h"

#define COLUMN(name, type) {#name, type, offsetof(mdp_trace_entry, name)}

static const ResultColumn COLUMNS[] = {
    COLUMN(iteration, RESULT_INT64),
    COLUMN(residual, RESULT_DOUBLE),
    COLUMN(error_bound, RESULT_DOUBLE),
    COLUMN(value_change, RESULT_DOUBLE),
    COLUMN(policy_changes, RESULT_INT64),
    COLUMN(seconds, RESULT_DOUBLE),
    {},
};

static void add_iterates(Result *result, const char *name, ResultType type, const void *pointers,
                         size_t count) {
    result_add_field(result, (ResultField){name, type, AXIS_ITEM | AXIS_STATE, .data = pointers,
                                           count, sizeof(mdp_trace_entry), .is_indirect = true});
}

void result_add_trace(Result *result, mdp_trace_entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        entries[i].seconds = round_to_nanoseconds(entries[i].seconds);
    }
    result_begin_table(result, "trace", COLUMNS, entries, count, sizeof *entries);
    if (count > 0 && entries->value) {
        add_iterates(result, "value", RESULT_DOUBLE, (const void *)&entries->value, count);
    }
    if (count > 0 && entries->policy) {
        add_iterates(result, "policy", RESULT_ACTION, (const void *)&entries->policy, count);
    }
    result_end_group(result);
}

void api_write_progress(Buffer *buffer, const mdp_trace_entry *entry) {
    buffer_append_string(buffer, "{");
    json_write_integer_member(buffer, "iteration", entry->iteration);
    json_write_number_member(buffer, "residual", entry->residual);
    json_write_number_member(buffer, "error_bound", entry->error_bound);
    json_write_number_member(buffer, "value_change", entry->value_change);
    json_write_integer_member(buffer, "policy_changes", entry->policy_changes);
    json_write_number_member(buffer, "seconds", round_to_nanoseconds(entry->seconds));
    buffer_append_string(buffer, "}");
}
