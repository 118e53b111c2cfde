/* Reports the core's errors with the request's names, and advice on fixing them. */
#include "api/tasks/task_context.h"

#include <ctype.h>

ShortString task_get_unbounded_advice(const TaskContext *task) {
    return short_string_format(
        " For a finite value everywhere, use a discount below 1, a horizon or "
        "\"criterion\": \"average\". Use %s only where the process really ends%s.",
        task->model->program ? "terminate()" : "terminal_states",
        task->model->program ? "" : ", with any final reward or cost in terminal_value");
}

static const char *get_advice(const mdp_fault *fault) {
    switch (fault->code) {
    case MDP_ROW_SUM:
        return " Add any missing action; divide by the sum only if these are weights.";
    case MDP_UNAVAILABLE_ACTION:
        return fault->action == MDP_NONE
                   ? " Name one: only a terminal state may be null or left out."
                   : " Choose only among the actions that the state has.";
    default:
        return "";
    }
}

/* The array in the request that a policy came from. */
typedef struct {
    const Document *document;
    const Field *field;
    const mdp_policy *policy;
} PolicySource;

/* Indexes the array in its submitted shape, which may have extra or missing axes of size 1. */
static void format_element_pointer(Buffer *pointer, const ApiModel *model,
                                   const PolicySource *source, const mdp_fault *fault) {
    const Array *array = &source->field->array;
    size_t period = source->policy->periods > 1 ? (size_t)fault->entry : 0;
    size_t element = period * (size_t)model->states.count + (size_t)fault->state;
    size_t element_count = 1; /* the size of the invalid subarray */
    if (source->policy->probabilities) {
        element *= (size_t)model->actions.count;
        element += fault->action == MDP_NONE ? 0 : (size_t)fault->action;
        element_count = fault->action == MDP_NONE ? (size_t)model->actions.count : 1;
    }
    size_t path[MAX_RANK];
    shape_compute_path(array->shape, element, path);
    int depth = 0;
    for (size_t stride = array->count; depth < array->shape.rank && stride > element_count;
         depth++) {
        stride /= array->shape.size[depth];
    }
    buffer_append_string(pointer,
                         field_format_path(source->document, source->field, path, depth).text);
}

static void format_detail(Buffer *detail, const mdp_fault *fault, const ErrorLocation *location) {
    if (location->state && fault->code == MDP_UNBOUNDED_VALUE) {
        buffer_format(detail, "State %s has no finite value: %s", location->state, fault->message);
    } else if (location->state) {
        buffer_format(detail, "In state %s%s%s: %s", location->state,
                      location->action ? ", action " : "", location->action ? location->action : "",
                      fault->message);
    } else {
        buffer_format(detail, "%c%s", toupper((unsigned char)fault->message[0]),
                      fault->message + 1);
    }
    if (fault->code == MDP_ROW_SUM || fault->code == MDP_NEGATIVE_PROBABILITY) {
        buffer_format(detail, " (found %.15g)", fault->found);
    }
    buffer_format(detail, ".%s", get_advice(fault));
}

static void report_fault(TaskContext *task, const mdp_fault *fault, const PolicySource *source) {
    const ApiModel *model = task->model;
    SCOPED_BUFFER pointer = {.context = &UNBUDGETED_CONTEXT};
    if (source && fault->state != MDP_NONE) {
        format_element_pointer(&pointer, model, source, fault);
    } else if (fault->field && task_has_field(task, fault->field)) {
        buffer_append_string(&pointer, document_format_pointer(&task->document, fault->field).text);
    }
    ShortString state = names_format(&model->states, fault->state);
    ShortString action = names_format(&model->actions, fault->action);
    ErrorLocation location = {.pointer = pointer.data ? pointer.data : "", /* the root */
                              .state = fault->state == MDP_NONE ? nullptr : state.text,
                              .action = fault->action == MDP_NONE ? nullptr : action.text};
    SCOPED_BUFFER detail = {.context = &UNBUDGETED_CONTEXT};
    format_detail(&detail, fault, &location);
    if (fault->code == MDP_UNBOUNDED_VALUE) {
        buffer_append_string(&detail, task_get_unbounded_advice(task).text);
    }
    errors_add(&task->errors, errors_convert_code(fault->code), location, "%s",
               detail.failed ? fault->message : detail.data);
}

static bool check_status(TaskContext *task, mdp_code code, const mdp_error *error,
                         const PolicySource *source) {
    if (code == MDP_OK || code == MDP_OUT_OF_MEMORY || code == MDP_STOPPED) {
        task->errors.out_of_memory |= code == MDP_OUT_OF_MEMORY;
        task->errors.stopped |= code == MDP_STOPPED;
        return code == MDP_OK;
    }
    for (size_t i = 0; i < error->count && i < MDP_MAX_FAULTS; i++) {
        report_fault(task, &error->faults[i], source);
    }
    task->errors.count = error->count;
    return false;
}

bool task_check_status(TaskContext *task, mdp_code code, const mdp_error *error) {
    return check_status(task, code, error, nullptr);
}

bool task_check_policy(TaskContext *task, const Document *document, const char *name,
                       const mdp_policy *policy) {
    mdp_error error;
    mdp_code code = mdp_policy_check(task->context, &task->problem, policy, &error);
    return check_status(task, code, &error,
                        &(PolicySource){document, document_find_field(document, name), policy});
}
