#include "api/model/builder/build_errors.h"

#include <math.h>

constexpr double MAX_ROUNDING_ERROR = 0.01;

static const char MATRIX_HINT[] = " No column is titled next, so the table was read as a matrix "
                                  "with a column for each next state.";

static bool is_matrix(const ModelReader *reader) {
    const Field *transitions = document_find_field(reader->document, "transitions");
    return transitions && transitions->table->is_matrix;
}

static const char *get_row_sum_hint(const ModelReader *reader, const ExplicitForm *form,
                                    double sum) {
    if (sum == 0) {
        return "If the action is not available there, say so with `available`. If the process "
               "stops there, list the state in terminal_states and give its worth in "
               "terminal_value. If it stays there, give it probability 1 of remaining.";
    }
    if (fabs(sum - 1) <= MAX_ROUNDING_ERROR && reader->document->has_float16) {
        return "The archive has float16 arrays, which keep only three digits. Save the original "
               "probabilities as float64, or add \"normalize\": true if three digits are enough.";
    }
    if (fabs(sum - 1) <= MAX_ROUNDING_ERROR) {
        return "If a rare transition is missing, add it. If the numbers were rounded (R's jsonlite "
               "keeps four digits unless given digits = NA), send more digits, or add "
               "\"normalize\": true.";
    }
    return form->kind == FORM_DENSE
               ? "Check the entries, and that P is not transposed (see `axes`)."
               : "Check for a missing or repeated transition.";
}

static void describe_row_sum(Buffer *detail, const ModelReader *reader, const ExplicitForm *form,
                             double sum) {
    buffer_format(detail, "the probabilities sum to %.12g, not 1. %s", sum,
                  get_row_sum_hint(reader, form, sum));
    if (sum != 0 && fabs(sum - 1) > MAX_ROUNDING_ERROR) {
        buffer_append_string(detail,
                             " Only if these are counts or percentages of all the outcomes, add "
                             "\"normalize\": true. If they are rates in continuous time, "
                             "normalizing gives a wrong answer: uniformize the model instead.");
    }
    buffer_append_string(detail, is_matrix(reader) ? MATRIX_HINT : "");
}

/* A misspelt name in one table row splits a pair into two whose probabilities sum to 1 together. */
static const mdp_fault *find_complementary_row(const mdp_error *error, const mdp_fault *fault) {
    for (size_t i = 0; i < error->count && i < MDP_MAX_FAULTS; i++) {
        const mdp_fault *complement = &error->faults[i];
        if (complement->code == MDP_ROW_SUM && fault->found > 0 && complement->found > 0 &&
            fabs(complement->found + fault->found - 1) <= 1e-6 &&
            (complement->state == fault->state) != (complement->action == fault->action)) {
            return complement;
        }
    }
    return nullptr;
}

static void describe_split_pair(Buffer *detail, const ModelReader *reader, const mdp_fault *fault,
                                const mdp_fault *complement) {
    bool is_state = complement->state != fault->state;
    ShortString name = is_state ? names_format(&reader->model->states, complement->state)
                                : names_format(&reader->model->actions, complement->action);
    buffer_format(detail,
                  "the probabilities sum to %.12g, not 1. Those under %s %.60s would make up the "
                  "rest. If the two names mean the same, spell them alike; otherwise each pair has "
                  "a transition missing.",
                  fault->found, is_state ? "state" : "action", name.text);
}

static void describe_not_finite(Buffer *detail, const mdp_fault *fault) {
    if (fault->entry == MDP_NONE) {
        buffer_format(detail, "%s. Scale the numbers down.", fault->message);
        return;
    }
    const char *found = fault->found > 0 ? "Infinity" : "-Infinity";
    buffer_format(detail, "%s: it is %s. Give a finite number.", fault->message,
                  isnan(fault->found) ? "null, NaN, empty or too large" : found);
    if (strstr(fault->field, "reward")) {
        buffer_append_string(detail,
                             " Only if the action is not available in that state, use `available` "
                             "or the reward \"-Inf\" (\"Inf\" if the objective is min).");
    }
}

static void describe_no_action(Buffer *detail, const ModelReader *reader, const ExplicitForm *form,
                               int32_t state) {
    const Names *states = &reader->model->states;
    int32_t nearest =
        form->kind == FORM_TABLE ? names_find_nearest(states, names_get(states, state)) : MDP_NONE;
    buffer_append_string(detail, "no action is available.");
    if (nearest != MDP_NONE) {
        buffer_format(detail, " Did you mean %.80s?", names_format(states, nearest).text);
    } else if (form->kind == FORM_PAIRS && state == 0 && !reader->has_index_base) {
        buffer_append_string(detail, " If the indices count from 1, add \"index_base\": 1.");
    }
    buffer_format(
        detail,
        "%s If the process goes on from there, give the state an action. If it stops there, list "
        "the state in terminal_states; it is then worth 0 unless terminal_value says otherwise.",
        is_matrix(reader) ? MATRIX_HINT : "");
}

static void describe_error(Buffer *detail, const ModelReader *reader, const ExplicitForm *form,
                           const mdp_error *error, const mdp_fault *fault) {
    const mdp_fault *complement =
        form->kind == FORM_TABLE ? find_complementary_row(error, fault) : nullptr;
    if (fault->code == MDP_ROW_SUM && complement) {
        describe_split_pair(detail, reader, fault, complement);
    } else if (fault->code == MDP_ROW_SUM) {
        describe_row_sum(detail, reader, form, fault->found);
    } else if (fault->code == MDP_NOT_FINITE) {
        describe_not_finite(detail, fault);
    } else if (fault->code == MDP_NO_ACTION) {
        describe_no_action(detail, reader, form, fault->state);
    } else if (fault->code == MDP_NEGATIVE_PROBABILITY) {
        buffer_format(detail, "a probability is %.12g, but must be 0 or more. %s", fault->found,
                      fault->found > -1e-9
                          ? "If that is rounding error, set it to 0."
                          : "If this is a generator matrix of rates, uniformize it first.");
    } else if (fault->code == MDP_DUPLICATE_PAIR) {
        buffer_format(
            detail,
            "the pair is given twice, at indices %.0f and %d counting from 0. If they are "
            "different actions, number them differently; if they are parts of one row, merge them.",
            fault->found, fault->pair);
    } else {
        buffer_format(detail, "%s.", fault->message);
    }
}

static OwnedLocation locate_error(const ModelReader *reader, const ExplicitForm *form,
                                  const mdp_fault *fault) {
    if (fault->field && strcmp(fault->field, "terminal_value") == 0) {
        const Document *owner = find_field_owner(reader, fault->field);
        return (OwnedLocation){
            .pointer = field_format_pointer(owner, document_find_field(owner, fault->field),
                                            (size_t)fault->entry)};
    }
    return fault->field || fault->state != MDP_NONE ? form->locate(reader, fault)
                                                    : (OwnedLocation){};
}

static void report_build_error(const ModelReader *reader, const ExplicitForm *form,
                               const mdp_error *error, const mdp_fault *fault) {
    SCOPED_BUFFER detail = {.context = &UNBUDGETED_CONTEXT};
    describe_error(&detail, reader, form, error, fault);
    report_located_error(reader, errors_convert_code(fault->code),
                         locate_error(reader, form, fault), fault->state, fault->action, "%s",
                         detail.failed ? fault->message : detail.data);
}

void report_build_errors(const ModelReader *reader, const ExplicitForm *form,
                         const mdp_error *error) {
    if (error->faults[0].code == MDP_OUT_OF_MEMORY) {
        errors_set_out_of_memory(reader->errors);
    } else if (error->faults[0].code == MDP_STOPPED) {
        errors_set_stopped(reader->errors);
    } else {
        size_t kept = error->count < MDP_MAX_FAULTS ? error->count : MDP_MAX_FAULTS;
        for (size_t i = 0; i < kept; i++) {
            report_build_error(reader, form, error, &error->faults[i]);
        }
        reader->errors->count += error->count - kept;
    }
}
