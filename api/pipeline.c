/* The stages of a request. */
#include "api/api.h"
#include "api/encoders/json.h"
#include "api/model/builder/build.h"
#include "api/parsers/request_parser.h"
#include "api/result/serialize.h"
#include "api/tasks/task_context.h"

static const struct {
    bool (*execute)(TaskContext *task);
    bool (*prepare)(TaskContext *task); /* may be nullptr */
} TASKS[] = {
    [TASK_SOLVE] = {solve_execute, nullptr},
    [TASK_VALIDATE] = {validate_execute, nullptr},
    [TASK_EVALUATE] = {evaluate_execute, evaluate_prepare},
    [TASK_VERIFY] = {verify_execute, verify_prepare},
    [TASK_SIMULATE] = {simulate_execute, simulate_prepare},
    [TASK_LEARN] = {learn_execute, nullptr},
};

bool api_initialize() {
    json_object_seed(0); /* jansson would otherwise seed on first use, on any thread */
    return mdp_initialize();
}

static int append_json(const char *bytes, size_t length, void *buffer) {
    buffer_append(buffer, bytes, length);
    return 0;
}

/* Returns the body's `id` as JSON text, or nullptr. */
static char *format_request_id(const Document *document) {
    const Field *id = document_find_field(document, "id");
    Buffer text = {.context = &UNBUDGETED_CONTEXT};
    if (id && id->json && id->id_digits) {
        buffer_append_string(&text, id->id_digits);
    } else if (id && id->json) {
        json_dump_callback(id->json, append_json, &text, JSON_ENCODE_ANY | JSON_COMPACT);
    }
    if (text.failed) {
        buffer_free(&text);
    }
    return text.data;
}

static bool select_task(TaskContext *task) {
    const char *endpoint = task->request.task;
    const char *name = endpoint ? endpoint : "solve";
    int kind = 0;
    if (!document_get_string(&task->document, "task", &name, &task->errors) ||
        !choice_read(TASK_CHOICES, TASK_SOLVE, "task", (Name){name, strlen(name), 0}, &kind,
                     &task->errors)) {
        return false;
    }
    if (endpoint && strcmp(name, endpoint) != 0) {
        return errors_add_at_field(&task->errors, ERROR_INVALID_FIELD, "task",
                                   "task is %s, but this request was sent to %s. Leave task out.",
                                   name, endpoint);
    }
    task->kind = (unsigned)kind;
    return true;
}

static ApiStatus finish_stage(TaskContext *task, bool is_valid, ApiResponse *response) {
    response->task = task_get_name(task);
    if (is_valid) {
        return API_OK;
    }
    errors_write_response(&task->errors, &task->request.limits, response);
    return API_FAILED;
}

ApiStatus api_parse(const mdp_context *context, const ApiRequest *request, TaskContext **task_out,
                    ApiResponse *response) {
    *response = (ApiResponse){.status = 200, .body.context = context};
    TaskContext *task = *task_out = mdp_allocate(&UNBUDGETED_CONTEXT, 1, sizeof *task);
    if (!task) {
        mdp_free(request->keep_body ? nullptr : request->body);
        errors_write_response(&(ErrorList){.out_of_memory = true}, &request->limits, response);
        return API_FAILED;
    }
    *task = (TaskContext){
        .context = &task->parse_context,
        .parse_context = *context,
        .request = *request,
        .inputs.context = &task->parse_context,
        .errors = {.syntax_advice = request->syntax_advice, .lines_before = request->lines_before},
        .start_time = mdp_now(),
    };
    bool is_valid = parse_request(task->context, &task->request, &task->document, &task->errors);
    response->id = request->task ? nullptr : format_request_id(&task->document);
    is_valid =
        is_valid && select_task(task) &&
        options_read(&task->document, task->kind, !request->task, &task->options, &task->errors);
    return finish_stage(task, is_valid, response);
}

ApiStatus api_resolve(TaskContext *task, ApiModelResolver *resolve, void *user,
                      ApiResponse *response) {
    ModelReferences *references = &task->references;
    bool is_valid = model_list_references(&task->document, references, &task->errors);
    ApiStatus status = finish_stage(task, is_valid, response);
    for (size_t i = 0; status == API_OK && i < references->count; i++) {
        status = resolve(user, references->items[i].id, &references->items[i].model, response);
    }
    return status;
}

ApiStatus api_build(TaskContext *task, ApiResponse *response) {
    task->model =
        model_build(&task->document, &task->references, task->kind != TASK_VALIDATE, &task->errors);
    bool is_valid = task->model && task_compile_program(task) && task_select_criterion(task) &&
                    task_build_program(task);
    task->read_seconds = mdp_now() - task->start_time;
    auto prepare = TASKS[task->kind].prepare;
    is_valid =
        is_valid && task_read_inputs(task) && task_check_size(task) && (!prepare || prepare(task));
    task->parse_context = (mdp_context){.budget = task->parse_context.budget};
    return finish_stage(task, is_valid, response);
}

ApiStatus api_execute(TaskContext *task, const mdp_context *context, double queue_seconds,
                      ApiResponse *response) {
    task->context = context;
    task->queue_seconds = queue_seconds;
    task->start_time = mdp_now();
    task->result = result_create(context);
    task->result.states = &task->model->states;
    task->result.actions = &task->model->actions;
    task->result.at = task->at;
    task->result.row_count = task->row_count;
    bool is_valid = TASKS[task->kind].execute(task) &&
                    (!result_has_failed(&task->result) || errors_set_out_of_memory(&task->errors));
    bool is_error = task->is_unconverged && !task->options.allow_partial;
    response->status = is_error ? 422 : 200;
    response->code = is_error ? "not_converged" : nullptr;
    response->partial = task->is_unconverged && !is_error;
    return finish_stage(task, is_valid, response);
}

ApiStatus api_encode(TaskContext *task, ApiEncoding encoding, ApiResponse *response) {
    response->body = (Buffer){.context = task->context};
    if (encoding == API_ENCODE_STORED) {
        result_serialize(&response->body, &task->result);
    } else {
        response->body.may_stop = task->request.drop_if_stopped;
        encode_json(&response->body, &task->result);
    }
    return finish_stage(task, errors_check_buffer(&task->errors, &response->body), response);
}

void api_free_task(TaskContext *task) {
    if (!task) {
        return;
    }
    mdp_returns_free(task->returns, task->returns ? task->policy_count : 0);
    result_free(&task->result);
    buffer_free(&task->detail);
    template_summary_free(&task->summary);
    mdp_verdict_free(&task->verdict);
    mdp_result_free(&task->solution);
    for (size_t i = 0; i < task->policy_count; i++) {
        mdp_free((int32_t *)task->policies[i].actions);
    }
    mdp_free(task->policies);
    mdp_free(task->at);
    mdp_free(task->initial_policy);
    mdp_free(task->start);
    mdp_free(task->marginals);
    arena_free(&task->inputs);
    api_model_release(task->model);
    model_references_free(&task->references);
    document_free(&task->document);
    mdp_free(task);
}
