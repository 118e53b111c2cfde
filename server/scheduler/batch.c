/* Each runner claims one line at a time. Responses wait in a reorder window until all earlier ones
 * are written. A runner requeues itself after a short time slice and never blocks: if it cannot
 * claim a line it becomes inactive, and is resubmitted later. */
#include "server/scheduler/batch.h"

#include "api/base/json_writer.h"
#include "api/base/text.h"
#include "server/base/gzip_writer.h"
#include "server/base/option_list.h"
#include "server/base/scoped_lock.h"

#include <assert.h>
#include <stdlib.h>

enum { WINDOW_LINES = 1024, WINDOW_BYTES = 32 << 20, SEND_BYTES = 32 << 10 };
enum { MIN_LINE_COST = 4096 }; /* minimum cost of a line, in should_stop's units */
constexpr double TIME_SLICE_SECONDS = 0.01;
static const char SYNTAX_ADVICE[] =
    "A batch has one whole request on each line, with no commas between them, or is one JSON "
    "array. Send it with curl's --data-binary, as -d drops the line ends.";

typedef struct Batch Batch;

typedef struct {
    char *text; /* nullptr: no line */
    size_t length, index;
    int64_t lines_before; /* blank ones too */
} Line;

typedef struct {
    Batch *batch;
    Task task;
    bool active; /* queued or running */
    QueueKind queue;
    bool has_yielded; /* to other short tasks, which it does at most once */
    ExecutionContext execution;
    Line line; /* kept across time slices if it must be retried */
} Runner;

struct Batch {
    Engine *engine;
    BatchOutput output;
    OptionList options;
    char *body, *end;
    char separator; /* between requests: a newline or RECORD_SEPARATOR */
    double start_time;

    pthread_mutex_t lock;
    char *unclaimed;
    int64_t line_number;
    size_t claimed, written, failed;
    Buffer window[WINDOW_LINES]; /* indexed by line % WINDOW_LINES; no context if pending */
    size_t window_bytes;
    Buffer unsent; /* coalesced, because each write wakes the reader */
    GzipWriter gzip;
    bool finished;
    size_t active;
    Runner runners[];
};

/* ---- The caller holds the lock ---- */

static void write_output(Batch *batch, Buffer *text) {
    if (!batch->output.gzip) {
        stream_write(batch->output.stream, text);
        return;
    }
    Buffer compressed = {.context = &UNBUDGETED_CONTEXT, .failed = text->failed};
    gzip_write(&batch->gzip, text->data, text->length, &compressed);
    if (batch->finished) {
        gzip_finish(&batch->gzip, &compressed);
    }
    buffer_free(text);
    stream_write(batch->output.stream, &compressed);
}

static void flush_output(Batch *batch) {
    if (batch->unsent.length > 0 || batch->unsent.failed) {
        write_output(batch, &batch->unsent);
    }
}

static void write_ready_lines(Batch *batch) {
    for (Buffer *response = nullptr;
         (response = &batch->window[batch->written % WINDOW_LINES])->context;) {
        batch->window_bytes -= response->length;
        batch->written++;
        if (batch->unsent.length + response->length >= SEND_BYTES) {
            flush_output(batch);
        }
        if (response->length >= SEND_BYTES || response->failed) {
            write_output(batch, response);
        } else {
            buffer_append(&batch->unsent, response->data, response->length);
        }
        buffer_free(response);
        response->context = nullptr;
    }
}

static void skip_blank_lines(Batch *batch) {
    const char blank[] = {' ', '\t', '\r', '\n', batch->separator, '\0'};
    char *rest = batch->unclaimed + strspn(batch->unclaimed, blank);
    for (char *cursor = batch->unclaimed; cursor < rest; cursor++) {
        if (*cursor == '\n' || *cursor == batch->separator) {
            batch->unclaimed = cursor + 1;
            batch->line_number += *cursor == '\n';
        }
    }
    batch->unclaimed = rest == batch->end ? rest : batch->unclaimed;
}

static bool has_line_to_claim(Batch *batch) {
    Stream *stream = batch->output.stream;
    return batch->unclaimed < batch->end && batch->claimed - batch->written < WINDOW_LINES &&
           batch->window_bytes < WINDOW_BYTES && !stream_is_aborted(stream) &&
           !stream_is_full(stream);
}

static void submit_runner(Runner *runner, QueueKind queue) {
    runner->queue = queue;
    runner->task.max_overtakes = queue == QUEUE_SHORT && runner->has_yielded ? MAX_OVERTAKES : 0;
    pool_submit_task(runner->batch->engine->pool, queue, &runner->task);
}

static void activate_runner(Batch *batch) {
    Runner *runner = batch->runners;
    while (runner->active) {
        runner++;
    }
    runner->active = true;
    batch->active++;
    submit_runner(runner, QUEUE_LONG);
}

static Line claim_line(Batch *batch) {
    if (!has_line_to_claim(batch)) {
        return (Line){};
    }
    char *text = batch->unclaimed;
    char *separator = memchr(text, batch->separator, (size_t)(batch->end - text));
    char *line_end = separator ? separator : batch->end;
    Line line = {text, (size_t)(line_end - text), batch->claimed++, batch->line_number};
    for (char *rest = text; (rest = memchr(rest, '\n', (size_t)(line_end - rest))); rest++) {
        batch->line_number++; /* an array's element may span lines */
    }
    batch->unclaimed = line_end;
    skip_blank_lines(batch);
    *line_end = '\0';
    if (batch->active < batch->output.runner_count && batch->unclaimed < batch->end) {
        activate_runner(batch);
    }
    return line;
}

static bool is_complete(Batch *batch) {
    return stream_is_aborted(batch->output.stream) ||
           (batch->unclaimed == batch->end && batch->written == batch->claimed);
}

/* Runners that are still queued for a slot only need to exit, so they are expedited. */
static void finish_batch(Batch *batch) {
    batch->finished = true;
    buffer_format(&batch->unsent, "{\"done\":true,\"count\":%zu,\"failed\":%zu}\n", batch->written,
                  batch->failed);
    flush_output(batch);
    for (size_t i = 0; i < batch->output.runner_count; i++) {
        pool_expedite_task(batch->engine->pool, &batch->runners[i].task);
    }
}

/* ---- A runner's time slice ---- */

static Buffer format_response_line(const mdp_context *context, size_t index,
                                   const ApiResponse *response) {
    Buffer line = {.context = context};
    buffer_append_string(&line, "{");
    json_write_integer_member(&line, "index", (int64_t)index);
    json_write_key(&line, "id");
    buffer_append_string(&line, response->id ? response->id : "null");
    buffer_append_string(&line, response->code ? ",\"ok\":false,\"problem\":"
                                               : ",\"ok\":true,\"result\":");
    buffer_append(&line, response->body.data, response->body.length);
    buffer_append_string(&line, "}\n");
    line.context = &UNBUDGETED_CONTEXT; /* the line outlives `context`, and stays in its budget */
    return line;
}

static void record_response(Batch *batch, const ExecutionContext *execution, size_t index,
                            ApiResponse *response) {
    Buffer line = format_response_line(&execution->context, index, response);
    if (line.failed) {
        buffer_free(&line);
        report_out_of_memory(execution, response);
        line = format_response_line(&UNBUDGETED_CONTEXT, index, response);
    }
    SCOPED_LOCK(&batch->lock);
    batch->failed += response->code != nullptr;
    batch->window[index % WINDOW_LINES] = line;
    batch->window_bytes += line.length;
    write_ready_lines(batch);
}

/* Returns false if no line was available or the line must be retried. */
static bool run_line(Runner *runner, ExecutionContext *execution) {
    Batch *batch = runner->batch;
    if (!runner->line.text) {
        pthread_mutex_lock(&batch->lock);
        runner->line = claim_line(batch);
        pthread_mutex_unlock(&batch->lock);
    }
    if (!runner->line.text) {
        return false;
    }
    ApiRequest request = {.body = runner->line.text,
                          .length = runner->line.length,
                          .keep_body = true,
                          .drop_if_stopped = true,
                          .lines_before = runner->line.lines_before,
                          .syntax_advice = SYNTAX_ADVICE,
                          .options = batch->options.items,
                          .option_count = batch->options.count,
                          .queue_seconds = mdp_now() - batch->start_time};
    ApiResponse response = {};
    bool is_done = execution_run_request(execution, request, &response) != API_RETRY;
    if (is_done) {
        record_response(batch, execution, runner->line.index, &response);
        runner->line.text = nullptr;
    }
    api_response_free(&response);
    return is_done;
}

static void batch_free(Batch *batch) {
    stream_close_writer(batch->output.stream);
    for (size_t i = 0; i < WINDOW_LINES; i++) {
        buffer_free(&batch->window[i]);
    }
    buffer_free(&batch->unsent);
    options_free(&batch->options);
    mdp_free(batch->body);
    pthread_mutex_destroy(&batch->lock);
    free(batch);
}

static void resume_runner(void *runner) {
    submit_runner(runner, QUEUE_LONG);
}

static void end_time_slice(Runner *runner) {
    Batch *batch = runner->batch;
    pthread_mutex_lock(&batch->lock);
    if (!batch->finished && is_complete(batch)) {
        finish_batch(batch);
    } else if (!batch->finished) {
        flush_output(batch);
    }
    bool is_last = batch->active == 1;
    if (batch->finished || (!is_last && !runner->line.text && !has_line_to_claim(batch))) {
        runner->active = false;
        batch->active--;
    } else if (runner->execution.retry == RETRY_LATER) {
        runner->has_yielded = true;
        submit_runner(runner, QUEUE_SHORT);
    } else if (!is_last || runner->line.text ||
               !stream_await_capacity(batch->output.stream,
                                      (StreamCallback){resume_runner, runner})) {
        submit_runner(runner, QUEUE_LONG);
    }
    bool unused = batch->active == 0;
    pthread_mutex_unlock(&batch->lock);
    if (unused) {
        batch_free(batch);
    }
}

/* Flushes earlier responses, so that a slow line does not delay them. */
static void flush_if_line_is_slow(void *user, const mdp_trace_entry *entry) {
    ExecutionContext *execution = &((Runner *)user)->execution;
    Batch *batch = ((Runner *)user)->batch;
    if (entry->seconds > TIME_SLICE_SECONDS) {
        execution->progress = nullptr;
        pthread_mutex_lock(&batch->lock);
        flush_output(batch);
        pthread_mutex_unlock(&batch->lock);
    }
}

/* A speculative time slice ends with its CPU budget, not by wall time. Otherwise a briefly
 * preempted small batch would have to wait for a slot. */
static bool has_time_left(ExecutionContext *execution, double deadline) {
    return execution->speculative_pool ? !mdp_should_stop(&execution->context, MIN_LINE_COST)
                                       : mdp_now() < deadline;
}

static void run_time_slice(void *argument) {
    Runner *runner = argument;
    Batch *batch = runner->batch;
    ExecutionContext *execution = &runner->execution;
    bool has_budget = execution_open(execution, batch->engine);
    execution->progress = flush_if_line_is_slow;
    execution->user = runner;
    execution->parent_cancelled = stream_get_abort_flag(batch->output.stream);
    execution_begin(execution, runner->queue == QUEUE_SHORT ? batch->engine->pool : nullptr);
    execution->may_yield = !runner->has_yielded;
    double deadline = mdp_now() + TIME_SLICE_SECONDS;
    while (has_budget && run_line(runner, execution) && has_time_left(execution, deadline)) {
        has_budget = execution_renew_budget(execution);
    }
    if (!has_budget) {
        stream_abort(batch->output.stream);
    }
    execution_close(execution);
    end_time_slice(runner);
}

/* ---- Public functions ---- */

void batch_start(Engine *engine, const ApiRequest *request, BatchOutput output) {
    Batch *batch = malloc(sizeof *batch + output.runner_count * sizeof(Runner));
    if (!batch) {
        mdp_free(request->body);
        stream_abort(output.stream);
        stream_close_writer(output.stream);
        return;
    }
    *batch = (Batch){.engine = engine,
                     .output = output,
                     .body = request->body,
                     .end = request->body + request->length,
                     .start_time = mdp_now() - request->queue_seconds,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .unclaimed = request->body + measure_bom(request->body),
                     .unsent = {.context = &UNBUDGETED_CONTEXT},
                     .active = 1};
    bool is_sequence = batch->unclaimed[strspn(batch->unclaimed, " \t\r\n")] == RECORD_SEPARATOR;
    batch->separator = is_sequence ? RECORD_SEPARATOR : '\n';
    skip_blank_lines(batch);
    for (size_t i = 0; i < request->option_count; i++) {
        if (!options_add(&batch->options, request->options[i].name, request->options[i].value)) {
            stream_abort(output.stream);
        }
    }
    assert(output.runner_count > 0);
    for (size_t i = 0; i < output.runner_count; i++) {
        batch->runners[i] = (Runner){
            batch, {.run = run_time_slice, .argument = &batch->runners[i]}, .active = i == 0};
    }
    submit_runner(batch->runners, QUEUE_SHORT);
}
