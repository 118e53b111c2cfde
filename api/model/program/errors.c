/* Reports the compiler's errors, each with its JSON pointer, source line, state and action. */
#include "api/model/program/program.h"

#include <ctype.h>

constexpr size_t MAX_SOURCE_LINE_BYTES = 1000;

static bool is_in_field(const mdp_program_error *error, const char *field) {
    return error->field && strcmp(error->field, field) == 0;
}

static ShortString format_pointer(const Program *program, const mdp_program_error *error,
                                  const RuleSource *rule) {
    ShortString pointer = {"/program"};
    if (is_in_field(error, "horizon")) {
        return (ShortString){"/horizon"};
    }
    if (is_in_field(error, "parameters") || rule) {
        pointer = short_string_format("%s", rule ? rule->pointer : "/parameters");
        return *error->name ? pointer_append_member(pointer, error->name) : pointer;
    }
    return program->is_stored ? (ShortString){"/model_id"} : pointer;
}

/* Appends line number `line` of `text`, unless `text` is nullptr or the line is too long. */
static void copy_source_line(Buffer *buffer, const char *text, int32_t line) {
    for (int32_t i = 1; text && i < line; i++) {
        text = strchr(text, '\n');
        text += text != nullptr;
    }
    if (text && line > 0 && strcspn(text, "\r\n") <= MAX_SOURCE_LINE_BYTES) {
        buffer_append(buffer, text, strcspn(text, "\r\n"));
    }
}

static const char *get_text(const Buffer *buffer) {
    return buffer->failed ? nullptr : buffer->data;
}

static void format_detail(Buffer *detail, const mdp_program_error *error, const RuleSource *rule,
                          const ErrorLocation *location) {
    if (error->line > 0 && rule) {
        buffer_format(detail, "In the rule for %s, column %d: ", error->name, error->column);
    } else if (error->line > 0) {
        buffer_format(detail, "Line %d, column %d: ", error->line, error->column);
    }
    size_t length = strlen(error->message);
    size_t start = detail->length;
    bool is_terminated = length > 0 && strchr(".?", error->message[length - 1]);
    buffer_format(detail, "%s%s", error->message, is_terminated ? "" : ".");
    if (start == 0 && !detail->failed) {
        *detail->data = (char)toupper((unsigned char)*detail->data);
    }
    if (location->state) {
        buffer_format(detail, " This happens in state %.500s", location->state);
        if (location->action) {
            buffer_format(detail, " with action %.500s", location->action);
        }
        if (error->period != MDP_NONE) {
            buffer_format(detail, " in period %d", error->period);
        }
        buffer_append_string(detail, ".");
    }
}

bool program_report_error(const Program *program, const mdp_program_error *error,
                          const RuleSource *rule, ErrorList *errors) {
    if (error->code == MDP_OUT_OF_MEMORY || error->code == MDP_STOPPED) {
        return error->code == MDP_STOPPED ? errors_set_stopped(errors)
                                          : errors_set_out_of_memory(errors);
    }
    rule = is_in_field(error, "policy") ? rule : nullptr;
    SCOPED_BUFFER state = {.context = &UNBUDGETED_CONTEXT};
    SCOPED_BUFFER action = state;
    SCOPED_BUFFER source = state;
    SCOPED_BUFFER detail = state;
    if (error->has_state && program->compiled) {
        object_write_values(&state, &program->states, error->state);
    }
    if (error->has_action && program->actions.variable_count > 0) {
        object_write_values(&action, &program->actions, error->action);
    }
    const char *text =
        rule ? json_string_value(json_object_get(rule->json, error->name)) : program->text.data;
    copy_source_line(&source, text, error->line);
    ShortString pointer = format_pointer(program, error, rule);
    ErrorLocation location = {.pointer = pointer.text,
                              .line = error->line,
                              .column = error->column,
                              .state = get_text(&state),
                              .action = get_text(&action),
                              .source_line = get_text(&source)};
    format_detail(&detail, error, rule, &location);
    return errors_add(errors, errors_convert_code(error->code), location, "%s",
                      detail.failed ? error->message : detail.data);
}
