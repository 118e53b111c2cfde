/* Parameter types of the inventory template: demand distributions and order quantities. */
#include "api/model/templates/parameters.h"

constexpr int MAX_PERIOD_COUNT = 100000;

/* ---- A demand distribution ---- */

static const Parameter ANY_NUMBER = {.minimum = -INFINITY, .maximum = INFINITY};

static bool read_probability(const ParameterReader *reader, json_t *list, size_t index,
                             const char *pointer, double *probability) {
    json_t *json = get_element(list, index);
    *probability = json_number_value(json);
    if (json_is_number(json) && *probability >= 0) {
        return true;
    }
    ShortString location = format_element_pointer(pointer, index);
    return NUMBER.read(reader, &ANY_NUMBER, json, location.text, probability) &&
           (*probability >= 0 ||
            REPORT_AT(reader->errors, ERROR_NEGATIVE_PROBABILITY, location.text,
                      "The probability of a demand of %zu is %g, but must be 0 or more.", index,
                      *probability));
}

static bool read_pmf(const ParameterReader *reader, const Parameter *, json_t *json,
                     const char *pointer, void *target) {
    size_t count = count_elements(json);
    if (count > MDP_MOST_UNITS) {
        return report_invalid_parameter(reader, json, pointer, "no longer than ten million");
    }
    double *pmf = arena_allocate(reader->arena, count, sizeof *pmf);
    CHECK_ALLOCATION(reader->errors, pmf);
    *(mdp_demand *)target = (mdp_demand){.pmf = pmf, .count = (int32_t)count};
    long double sum = 0;
    for (size_t i = 0; i < count; i++) {
        RETURN_UNLESS(read_probability(reader, json, i, pointer, &pmf[i]));
        sum += pmf[i];
    }
    return mdp_sums_to_one((double)sum) ||
           REPORT_AT(reader->errors, ERROR_ROW_SUM, pointer,
                     "%s sums to %.10g, not 1. If it holds counts, divide it by its sum. If it was "
                     "truncated, add the missing tail, since rescaling would understate the "
                     "demand. If it was rounded, send more digits: R's toJSON keeps only four "
                     "without digits = NA.",
                     pointer + 1, (double)sum);
}

static const ParameterType PMF = {read_pmf, nullptr,
                                  ",\"type\":\"array\",\"minItems\":1,\"items\":{\"type\":"
                                  "\"number\",\"minimum\":0,\"maximum\":1}"};

typedef struct {
    const char *title;
    Parameter parameters[3];
} DemandForm;

enum { POISSON, MOMENTS, TABLE, FORM_COUNT };

static const DemandForm FORMS[FORM_COUNT] = {
    [POISSON] = {"Poisson",
                 {{"poisson", &NUMBER, offsetof(mdp_demand, mean), REQUIRED, 0, MDP_MOST_UNITS,
                   .description = "The mean demand in a period."}}},
    [MOMENTS] = {"Mean and variance",
                 {{"mean", &NUMBER, offsetof(mdp_demand, mean), REQUIRED, 0, MDP_MOST_UNITS,
                   .description = "The mean demand in a period."},
                  {"variance", &NUMBER, offsetof(mdp_demand, variance), REQUIRED, 0, INFINITY,
                   .description = "Its variance. Above the mean the demand is negative binomial, "
                                  "and below it binomial."}}},
    [TABLE] = {"Table",
               {{"pmf", &PMF, 0, REQUIRED,
                 .description = "The probabilities of a demand of 0, 1, 2... units."}}},
};

/* Returns the first form that has a member of `json`, or nullptr. */
static const DemandForm *find_demand_form(const json_t *json) {
    for (const DemandForm *form = FORMS; form < FORMS + FORM_COUNT; form++) {
        for (const Parameter *parameter = form->parameters; parameter->name; parameter++) {
            if (json_object_get(json, parameter->name)) {
                return form;
            }
        }
    }
    return nullptr;
}

static bool read_distribution(const ParameterReader *reader, json_t *json, const char *pointer,
                              mdp_demand *demand) {
    json = unwrap_singleton(json);
    const DemandForm *form = find_demand_form(json);
    if (!form) {
        return report_invalid_parameter(reader, json, pointer,
                                        "{\"poisson\": mean}, {\"mean\": m, \"variance\": v} or "
                                        "{\"pmf\": [probabilities of 0, 1, 2...]}");
    }
    bool valid = parameters_read(reader, form->parameters, json, pointer, demand);
    if (form == &FORMS[POISSON]) {
        demand->variance = demand->mean;
    }
    return valid;
}

static void write_demand_schema(Buffer *buffer, const Parameter *) {
    json_write_key(buffer, "oneOf");
    buffer_append_string(buffer, "[");
    for (const DemandForm *form = FORMS; form < FORMS + FORM_COUNT; form++) {
        json_write_comma(buffer);
        buffer_append_string(buffer, "{");
        json_write_string_member(buffer, "title", form->title);
        parameters_write_schema(buffer, form->parameters);
        buffer_append_string(buffer, "}");
    }
    buffer_append_string(buffer, "]");
}

/* ---- Stationary demand, or demand by period ---- */

static bool read_demand(const ParameterReader *reader, const Parameter *, json_t *json,
                        const char *pointer, void *target) {
    if (!json) {
        return true;
    }
    mdp_demand *demand = arena_allocate_zeroed(reader->arena, 1, sizeof *demand);
    ((mdp_inventory *)target)->demand = demand;
    return demand ? read_distribution(reader, json, pointer, demand)
                  : errors_set_out_of_memory(reader->errors);
}

/* Runs after read_demand, so inventory->demand tells whether `demand` was given. */
static bool read_by_period(const ParameterReader *reader, const Parameter *, json_t *json,
                           const char *pointer, void *target) {
    mdp_inventory *inventory = target;
    if (!json) {
        return inventory->demand ||
               REPORT_AT(reader->errors, ERROR_MISSING_FIELD, "/parameters/demand",
                         "parameters/demand is required, such as {\"poisson\": 10}; or give "
                         "demand_by_period, a list of such demands.");
    }
    if (inventory->demand) {
        return REPORT_AT(reader->errors, ERROR_INVALID_FIELD, pointer,
                         "Give either demand or demand_by_period, not both.");
    }
    size_t count = count_elements(json);
    if (count == 0 || count > MAX_PERIOD_COUNT) {
        return report_invalid_parameter(reader, json, pointer, "a list of 1 to 100000 demands");
    }
    mdp_demand *demands = arena_allocate_zeroed(reader->arena, count, sizeof *demands);
    inventory->demand = demands;
    inventory->periods = demands ? (int32_t)count : 0;
    for (size_t t = 0; demands && t < count; t++) {
        RETURN_UNLESS(read_distribution(reader, get_element(json, t),
                                        format_element_pointer(pointer, t).text, &demands[t]));
    }
    return demands || errors_set_out_of_memory(reader->errors);
}

static void write_by_period_schema(Buffer *buffer, const Parameter *parameter) {
    buffer_format(buffer, ",\"type\":\"array\",\"minItems\":1,\"maxItems\":%d,\"items\":{",
                  MAX_PERIOD_COUNT);
    write_demand_schema(buffer, parameter);
    buffer_append_string(buffer, "}");
}

const ParameterType DEMAND = {read_demand, write_demand_schema, nullptr};
const ParameterType DEMAND_BY_PERIOD = {read_by_period, write_by_period_schema, nullptr};

/* ---- Order quantities ---- */

static bool read_quantities(const ParameterReader *reader, const Parameter *parameter, json_t *json,
                            const char *pointer, void *target) {
    if (!json) {
        return true;
    }
    size_t count = count_elements(json);
    if (count == 0 || count > MDP_MOST_UNITS) {
        return report_invalid_parameter(reader, json, pointer, "a list of order sizes");
    }
    int32_t *quantities = arena_allocate(reader->arena, count, sizeof *quantities);
    CHECK_ALLOCATION(reader->errors, quantities);
    mdp_inventory *inventory = target;
    inventory->order_quantities = quantities;
    inventory->quantity_count = (int32_t)count;
    for (size_t i = 0; i < count; i++) {
        RETURN_UNLESS(INTEGER.read(reader, parameter, get_element(json, i),
                                   format_element_pointer(pointer, i).text, &quantities[i]));
    }
    return true;
}

static void write_quantities_schema(Buffer *buffer, const Parameter *parameter) {
    Parameter item = *parameter;
    item.type = &INTEGER;
    buffer_append_string(buffer, ",\"type\":\"array\",\"minItems\":1,\"items\":{");
    INTEGER.write_schema(buffer, &item);
    buffer_append_string(buffer, "}");
}

const ParameterType QUANTITIES = {read_quantities, write_quantities_schema, nullptr};
