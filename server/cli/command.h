/* A parsed command line. */
#pragma once

#include "server/base/option_list.h"
#include "server/base/settings.h"

#include <err.h>

/* Status 1 means a rejected request, or a daemon that cannot start. */
enum { EXIT_USAGE = 2, EXIT_PARTIAL = 3, EXIT_SIGNALLED = 128 };

typedef struct {
    const char *name;
    bool is_task; /* takes a file and request fields instead of daemon settings */
    Settings settings;
    const char *file;
    const char *format; /* nullptr: by the file's extension */
    OptionList fields;
    bool verbose, help;
} Command;

/* Parses the arguments after the subcommand. Returns false after printing an error. */
[[nodiscard]] bool command_parse(Command *command, char **arguments);
void command_free(Command *command);

/* Each returns the exit status. */
int command_run_task(const Command *command);
int command_check_health(const Command *command);
