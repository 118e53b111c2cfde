#include "api/model/forms/name_column.h"

#include "api/parsers/csv/cells.h"

/* Parses "0,5" or "1,000" as a number if the file's separators allow. "1,10" stays a string: it is
 * more likely a coordinate pair, and would collide with "1,1". */
static Name parse_localized_number(const Table *table, Name name) {
    const char *digits = name.text + (*name.text == '-');
    const char *last = name.text + name.length - 1;
    SeparatorEvidence evidence = {
        .groups = {[POINT] = !table->decimal_points, [COMMA] = !table->decimal_commas}};
    double number = 0;
    bool valid = is_digit(*digits) && is_digit(*last) && !(*digits == '0' && is_digit(digits[1])) &&
                 parse_cell_number(name.text, name.length, &evidence, &number) &&
                 element_is_valid(ELEMENT_NAME, number);
    bool has_decimal_comma =
        evidence.proven[COMMA] || (evidence.ambiguous[COMMA] && table->decimal_commas);
    if (has_decimal_comma && strchr(digits, ',')) {
        valid &= table->decimal_commas && *last != '0';
    }
    return valid ? (Name){.number = number} : name;
}

/* Whether all names are localized numbers. Without decimal commas, one must be a plain integer. */
static bool has_localized_numbers(const Table *table, const Names *names) {
    bool all_numbers = table->source == TABLE_CSV;
    bool is_plausible = table->decimal_commas;
    for (int32_t i = 0; all_numbers && i < names->count; i++) {
        Name name = names_get(names, i);
        all_numbers = !name.text || !parse_localized_number(table, name).text;
        is_plausible |= !name.text;
    }
    return all_numbers && is_plausible;
}

NameColumn name_column_create(const Document *document, Table *table, bool is_state) {
    Names *names = is_state ? &table->states : &table->actions;
    return (NameColumn){table, names, is_state, has_localized_numbers(table, names),
                        !document->is_legacy && table->source != TABLE_GYMNASIUM};
}

Name name_column_interpret(const NameColumn *column, int32_t index) {
    Name name = names_get(column->names, index);
    if (!name.text || (!is_digit(*name.text) && *name.text != '-')) {
        return name;
    }
    if (column->is_localized) {
        return parse_localized_number(column->table, name);
    }
    Name number = name_parse(name.text, name.length);
    bool is_number =
        column->table->is_untyped ||
        (column->merges_numbers && names_find_exact(column->names, number) != MDP_NONE);
    return is_number ? number : name;
}

int32_t name_column_find(const NameColumn *column, int32_t index, const Names *names) {
    /* Prefers the literal text, unless that could match 1.000 (a thousand) with 1. */
    Name written = names_get(column->names, index);
    int32_t found =
        names_find(names, column->is_localized ? name_column_interpret(column, index) : written);
    return found != MDP_NONE
               ? found
               : names_find(names,
                            column->is_localized ? written : name_column_interpret(column, index));
}
