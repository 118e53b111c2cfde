#include "api/model/forms/table_locations.h"

OwnedLocation locate_table(const ModelReader *reader, const Table *table) {
    const char *field = table->source == TABLE_GYMNASIUM ? "gymnasium" : "transitions";
    return (OwnedLocation){.pointer = document_format_pointer(
                               reader->document, table->is_rewards ? "rewards" : field)};
}

OwnedLocation locate_table_row(const ModelReader *reader, const Table *table, size_t run,
                               size_t row) {
    const TableRun *found = &table->runs[run];
    size_t offset = row == SIZE_MAX ? 0 : row - (size_t)found->start;
    ShortString pointer = table->is_body ? (ShortString){""} : locate_table(reader, table).pointer;
    if (table->source == TABLE_CSV) {
        return (OwnedLocation){pointer, found->line + (int64_t)offset};
    }
    size_t index = (size_t)found->line + offset;
    if (table->source == TABLE_GYMNASIUM) {
        index = row == SIZE_MAX ? SIZE_MAX : offset;
    }
    return (OwnedLocation){
        .pointer = table_format_row_pointer(table, pointer, found->state, found->action, index)};
}

OwnedLocation locate_table_name(const ModelReader *reader, const Table *table, bool is_state,
                                int32_t name) {
    bool is_in_next = is_state && table->columns & COLUMN_BIT(COLUMN_NEXT);
    for (size_t i = 0; i < table->run_count; i++) {
        const TableRun *run = &table->runs[i];
        if (name == (is_state ? run->state : run->action)) {
            return locate_table_row(reader, table, i, SIZE_MAX);
        }
        for (size_t row = (size_t)run->start; is_in_next && row < table_get_run_end(table, i);
             row++) {
            if (table->next[row] == name) {
                return locate_table_row(reader, table, i, row);
            }
        }
    }
    if (name < table->states.count) {
        return locate_table(reader, table);
    }
    return (OwnedLocation){
        .pointer = document_format_pointer(find_field_owner(reader, "states"), "states")};
}
