/* State and helpers shared by the explicit forms. Each form converts a document's arrays to
 * mdp_model_data, and maps the builder's errors back to locations in the request. */
#pragma once

#include "api/document/expansion.h"
#include "api/model/model.h"
#include "api/model/references.h"

/* The state of reading one request's model, stage by stage if it has several. */
typedef struct {
    const mdp_context *context;
    const ModelReferences *references;
    ErrorList *errors;
    ApiModel *model; /* its names are unresolved while their count is 0 */
    bool needs_rewards;
    bool has_index_base;
    Document *stages; /* [model->model_count] the root document if there are no stages */
    /* The current stage. */
    Document *document;
    mdp_model_data data;
    const struct Axes *axes; /* dense form only */
    int32_t *run_pair;       /* table forms only: the pair index of each run */
    double *
        unpaid_rewards; /* [states] or nullptr: what `rewards` gives each state that has no pairs */
    bool has_read_terminal_states;
    const mdp_model *built; /* prebuilt form only: the period to convert */
} ModelReader;

/* An ErrorLocation that owns its pointer text. */
typedef struct {
    ShortString pointer;
    int64_t line;
} OwnedLocation;

typedef struct {
    unsigned kind; /* a FORM_* bit */
    bool (*fill)(ModelReader *reader);
    OwnedLocation (*locate)(const ModelReader *reader, const mdp_fault *fault);
} ExplicitForm;

extern const ExplicitForm DENSE_FORM, PAIRS_FORM, TABLE_FORM, PREBUILT_FORM;

/* Returns the stage's document if it has the field `name`, and otherwise the root. */
Document *find_field_owner(const ModelReader *reader, const char *name);
/* Returns the field from that document, or nullptr. */
Field *find_stage_field(const ModelReader *reader, const char *name);
/* Add an error at that field, or at a field of the current stage. They evaluate to false. */
#define FIELD_ERROR(reader, name, ...)                                                             \
    document_report_error(find_field_owner(reader, name), name, (reader)->errors, __VA_ARGS__)
#define STAGE_ERROR(reader, name, ...)                                                             \
    document_report_error((reader)->document, name, (reader)->errors, __VA_ARGS__)
/* Reads `states` and `actions` from a document, if it has them. */
bool read_name_lists(ModelReader *reader, Document *document);
/* Sets `count` default names, unless the names are already resolved. */
void set_default_names(const ModelReader *reader, Names *names, size_t count);
/* Adds `terminal_states` to reader->data.terminal, once for each stage. */
bool read_terminal_states(ModelReader *reader);
/* Records that the stage has no rewards. Returns false, without adding an error, if it needs them.
 */
bool allow_missing_rewards(ModelReader *reader);
/* Returns the field R, or nullptr, adding an error if the stage needs rewards. */
Field *find_reward_array(ModelReader *reader);
ErrorLocation convert_location(const OwnedLocation *location);
/* Adds an error whose detail starts with the location, and with the state and the action unless
 * they are MDP_NONE. Returns false. */
[[gnu::format(printf, 6, 7)]]
bool report_located_error(const ModelReader *reader, ErrorCode code, OwnedLocation location,
                          int32_t state, int32_t action, const char *format, ...);

/* Polls periodically in a serial loop. Returns false and sets the error if cancelled. */
static inline bool poll_cancellation(const ModelReader *reader, size_t item) {
    enum { ITEMS_BETWEEN_POLLS = 4096 };
    return (item + 1) % ITEMS_BETWEEN_POLLS != 0 ||
           !mdp_should_stop(reader->context, ITEMS_BETWEEN_POLLS) ||
           errors_set_stopped(reader->errors);
}

/* These transfer ownership of a field's storage. take_numbers accepts nullptr. */
static inline double *take_numbers(Field *field) {
    double *numbers = field ? field->array.numbers : nullptr;
    if (field) {
        field->array.numbers = nullptr;
    }
    return numbers;
}

static inline int32_t *take_integers(Field *field) {
    int32_t *integers = field->array.integers;
    field->array.integers = nullptr;
    return integers;
}
