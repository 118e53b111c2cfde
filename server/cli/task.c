/* Runs a task or a batch from a file, on the daemon's engine without an HTTP server. */
#include "server/base/files.h"
#include "server/cli/command.h"
#include "server/cli/error_report.h"
#include "server/cli/progress.h"
#include "server/scheduler/batch.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { OUTPUT_BYTES = 1 << 16 };

typedef struct {
    const Command *command;
    Engine engine;
    ExecutionContext execution;
    ApiRequest request;
    ApiResponse response;
    ProgressDisplay progress;
    sem_t woken;
} CommandRun;

static bool has_extension(const char *path, size_t length, const char *extension) {
    size_t size = strlen(extension);
    return length > size && path[length - size - 1] == '.' &&
           strncasecmp(path + length - size, extension, size) == 0;
}

static bool choose_format(const Command *command, ApiFormat *format) {
    static const struct {
        const char *name;
        ApiFormat format;
    } formats[] = {{"json", API_JSON},
                   {"csv", API_CSV},
                   {"tsv", API_CSV},
                   {"npz", API_NPZ},
                   {"py", API_PROGRAM}};
    size_t length = strlen(command->file);
    length -= has_extension(command->file, length, "gz") ? strlen(".gz") : 0;
    for (size_t i = 0; i < countof(formats); i++) {
        if (command->format ? strcasecmp(command->format, formats[i].name) == 0
                            : has_extension(command->file, length, formats[i].name)) {
            *format = formats[i].format;
            return true;
        }
    }
    if (command->format) {
        warnx("--format is \"%s\", but takes json, csv, npz or py.", command->format);
    }
    return !command->format;
}

/* An oversized file produces the same error response as over HTTP. */
static bool read_request(CommandRun *run) {
    const Command *command = run->command;
    if (!choose_format(command, &run->request.format)) {
        return false;
    }
    Buffer body = {.context = &run->execution.context};
    if (file_read(command->file, command->settings.max_body, &body)) {
        run->request.body = body.data;
        run->request.length = body.length;
        run->request.gzip = strncmp(body.data, "\x1f\x8b", 2) == 0;
        run->request.options = command->fields.items;
        run->request.option_count = command->fields.count;
        return true;
    }
    if (errno == EFBIG) {
        report_body_too_large(&run->execution, &run->response);
    } else if (errno == ENOMEM) {
        report_out_of_memory(&run->execution, &run->response);
    } else {
        warnx("cannot read %s: %s.", command->file, strerror(errno));
    }
    buffer_free(&body);
    return false;
}

static bool write_output(const char *bytes, size_t length) {
    if (fwrite(bytes, 1, length, stdout) == length && fflush(stdout) == 0) {
        return true;
    }
    warnx("cannot write the response: %s.", strerror(errno));
    return false;
}

static int print_response(const ApiResponse *response) {
    if (!write_output(response->body.data, response->body.length) || !write_output("\n", 1)) {
        return EXIT_USAGE;
    }
    if (response->code) {
        print_error(response);
        return EXIT_FAILURE;
    }
    return response->partial ? EXIT_PARTIAL : EXIT_SUCCESS;
}

static void wake_main_thread(void *run) {
    sem_post(&((CommandRun *)run)->woken);
}

static atomic_bool interrupted;

static void handle_interrupt(int) {
    interrupted = true;
}

static void run_on_pool(void *argument) {
    CommandRun *run = argument;
    execution_run_request(&run->execution, run->request, &run->response);
    wake_main_thread(run);
}

/* The first SIGINT stops the solver, which prints its best result; the second kills the process. */
static int run_task(CommandRun *run) {
    struct sigaction action = {.sa_handler = handle_interrupt,
                               .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, nullptr);
    run->request.task = run->command->name;
    run->execution.parent_cancelled = &interrupted;
    run->execution.progress = progress_show_entry;
    run->execution.user = &run->progress;
    Task task = {.run = run_on_pool, .argument = run};
    pool_submit_task(run->engine.pool, QUEUE_LONG, &task);
    TEMP_FAILURE_RETRY(sem_wait(&run->woken));
    progress_clear(&run->progress);
    int status = print_response(&run->response);
    return interrupted ? EXIT_SIGNALLED + SIGINT : status;
}

static bool print_stream(CommandRun *run, Stream *stream) {
    char buffer[OUTPUT_BYTES];
    size_t lines = 0;
    run->progress.on_terminal &= !isatty(STDOUT_FILENO);
    for (;;) {
        ptrdiff_t count = stream_read(stream, buffer, sizeof buffer, (StreamCallback){},
                                      (StreamCallback){wake_main_thread, run});
        if (count == 0) {
            TEMP_FAILURE_RETRY(sem_wait(&run->woken));
        } else if (count < 0 || !write_output(buffer, (size_t)count)) {
            progress_clear(&run->progress);
            return count == STREAM_ENDED;
        }
        for (ptrdiff_t i = 0; run->progress.on_terminal && i < count; i++) {
            lines += buffer[i] == '\n';
        }
        progress_show_line_count(&run->progress, lines);
    }
}

static int run_batch(CommandRun *run) {
    bool is_valid = batch_read(&run->execution, &run->request, &run->response);
    Stream *stream = is_valid ? stream_open() : nullptr;
    if (is_valid && !stream) {
        report_out_of_memory(&run->execution, &run->response);
    }
    if (!stream) {
        mdp_free(run->request.body);
        return print_response(&run->response);
    }
    batch_start(&run->engine, &run->request,
                (BatchOutput){.stream = stream, .runner_count = run->command->settings.workers});
    bool printed = print_stream(run, stream);
    stream_close_reader(stream);
    return printed ? EXIT_SUCCESS : EXIT_USAGE;
}

int command_run_task(const Command *command) {
    CommandRun run = {
        .command = command,
        .progress = {command->verbose, isatty(STDERR_FILENO), .redraw_time = mdp_now()}};
    sem_init(&run.woken, 0, 0);
    int status = EXIT_USAGE;
    if (!engine_start(&run.engine, &command->settings) ||
        !execution_open(&run.execution, &run.engine)) {
        warnx("cannot start the threads. Try fewer --workers.");
    } else if (read_request(&run)) {
        status = strcmp(command->name, "batch") == 0 ? run_batch(&run) : run_task(&run);
    } else if (run.response.code) {
        status = print_response(&run.response);
    }
    pool_stop(run.engine.pool);
    api_response_free(&run.response);
    execution_close(&run.execution);
    return status;
}
