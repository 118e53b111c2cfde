/* mdpd: solves Markov decision processes, as a daemon or from the command line. */
#include "api/api.h"
#include "server/base/system.h"
#include "server/cli/command.h"
#include "server/daemon.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    bool is_task;
    int (*run)(const Command *command);
    const char *help;
} Subcommand;

static int run_daemon(const Command *command) {
    return daemon_run(&command->settings);
}

static const Subcommand SUBCOMMANDS[] = {
    {"serve", false, run_daemon, "Run the HTTP service"},
    {"solve", true, command_run_task, "Find an optimal policy and its value"},
    {"validate", true, command_run_task, "Check a model without solving it"},
    {"evaluate", true, command_run_task, "Find the value of a given policy"},
    {"verify", true, command_run_task, "Measure how far a given value is from optimal"},
    {"simulate", true, command_run_task, "Compare policies by Monte Carlo"},
    {"learn", true, command_run_task, "Run Q-learning on a model"},
    {"batch", true, command_run_task, "Run many requests, one on each line"},
    {"health", false, command_check_health, "Exit with 0 if the daemon at --listen answers"},
    {0},
};

static void print_overview(FILE *file) {
    fputs("mdpd solves Markov decision processes, and proves how good each answer is.\n\n"
          "Usage: mdpd serve [--FLAG VALUE]...\n"
          "       mdpd TASK FILE [--FIELD VALUE]...\n"
          "       mdpd COMMAND --help\n"
          "       mdpd --version\n\n"
          "Commands:\n",
          file);
    for (const Subcommand *subcommand = SUBCOMMANDS; subcommand->name; subcommand++) {
        fprintf(file, "  %-10s%s\n", subcommand->name, subcommand->help);
    }
    fputs("\nExamples:\n"
          "  mdpd serve --listen 127.0.0.1:8080\n"
          "  mdpd solve transitions.csv --discount 0.95 --include q\n"
          "  echo '{\"template\": \"forest\", \"discount\": 0.9}' | mdpd solve -\n",
          file);
}

static void print_task_help(const Subcommand *subcommand) {
    printf("Usage: mdpd %s FILE [--FIELD VALUE]...\n\n"
           "%s, as POST /v1/%s does, and print the response.\n\n"
           "FILE is JSON, or CSV, npz or a program (.py) by its extension, and may be gzipped;\n"
           "- is standard input.\n"
           "A field given here wins over the file's: --discount 0.9, --method policy_iteration,\n"
           "--tolerance 1e-6, --max-iterations 100, --include q,occupancy, --allow-partial.\n"
           "--FIELD @FILE reads the value from a file: --transitions @p.csv --rewards @r.csv.\n\n"
           "  --format json|csv|npz|py       the file's format, whatever its extension\n"
           "  --verbose                      print the trace on standard error as it happens\n",
           subcommand->name, subcommand->help, subcommand->name);
    settings_print_help(stdout, false);
    puts("\nExit status: 0 answered, 1 rejected or not converged, 2 bad command line or file,\n"
         "3 a partial answer under --allow-partial.");
}

static void print_daemon_help(const Subcommand *subcommand) {
    printf("Usage: mdpd %s [--FLAG VALUE]...\n\n%s.\n\n", subcommand->name, subcommand->help);
    settings_print_help(stdout, true);
    puts("\nEvery flag is also a variable: --max-body is MDPD_MAX_BODY. The flag wins.\n"
         "Sizes may end in K, M, G or T, and times in ms, s, m, h or d.");
}

static int run_subcommand(const Subcommand *subcommand, char **arguments) {
    Command command = {.name = subcommand->name, .is_task = subcommand->is_task};
    int status = EXIT_SUCCESS;
    if (!command_parse(&command, arguments)) {
        status = EXIT_USAGE;
    } else if (command.help) {
        (subcommand->is_task ? print_task_help : print_daemon_help)(subcommand);
    } else if (!api_initialize()) {
        warnx(errno == ENOMEM
                  ? "OpenBLAS needs 129 MiB more address space. Raise ulimit -v and -d."
                  : "the installed OpenBLAS is not thread-safe. Install libopenblas0-pthread.");
        status = EXIT_FAILURE;
    } else {
        bool is_valid = settings_derive_defaults(&command.settings, !command.is_task);
        status = is_valid ? subcommand->run(&command) : EXIT_USAGE;
    }
    command_free(&command);
    return status;
}

int main(int argc, char **argv) {
    system_initialize();
    const char *name = argc > 1 ? argv[1] : "";
    for (const Subcommand *subcommand = SUBCOMMANDS; subcommand->name; subcommand++) {
        if (strcmp(name, subcommand->name) == 0) {
            return run_subcommand(subcommand, argv + 2);
        }
    }
    if (strcmp(name, "--version") == 0) {
        puts("mdpd " MDP_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (*name) {
        fprintf(stderr, "mdpd: there is no command \"%s\".\n\n", name);
    }
    print_overview(stderr);
    return EXIT_USAGE;
}
