#include "server/cli/command.h"

#include "api/base/text.h"
#include "server/base/files.h"

enum { FLAG_BYTES = 128 };

static bool is_flag(const char *argument) {
    return strncmp(argument, "--", 2) == 0;
}

static void replace_all(char *text, char old, char new) {
    for (char *match = strchr(text, old); match; match = strchr(match + 1, old)) {
        *match = new;
    }
}

/* A field without a value is true. These never consume the next argument, which may be the file. */
static bool is_switch_field(const char *flag, const char *next) {
    bool is_boolean = strcmp(flag, "allow-partial") == 0 || strcmp(flag, "normalize") == 0 ||
                      strcmp(flag, "drop-censored") == 0;
    return is_boolean && next && strcmp(next, "true") != 0 && strcmp(next, "false") != 0;
}

static bool apply_flag(Command *command, char *flag, const char *value) {
    bool is_setting = settings_has_flag(flag, !command->is_task);
    bool is_format = command->is_task && strcmp(flag, "format") == 0;
    if (!is_setting && !command->is_task) {
        warnx("%s has no flag --%s. See `mdpd %s --help`.", command->name, flag, command->name);
        return false;
    }
    if (!value && (is_format || (is_setting && !settings_is_switch(flag)))) {
        warnx("--%s needs a value.", flag);
        return false;
    }
    value = value ? value : "true";
    if (is_setting) {
        return settings_set(&command->settings, flag, value);
    }
    if (is_format) {
        command->format = value;
        return true;
    }
    replace_all(flag, '-', '_');
    return options_add(&command->fields, flag, value);
}

/* Parses --NAME, --NAME=VALUE or --NAME VALUE. Returns the arguments consumed, or 0 on error. */
static int parse_flag(Command *command, char **arguments) {
    const char *equals = strchr(arguments[0], '=');
    char flag[FLAG_BYTES];
    snprintf(flag, sizeof flag, "%.*s", (int)strcspn(arguments[0] + 2, "="), arguments[0] + 2);
    replace_all(flag, '_', '-');
    bool takes_next = !equals && arguments[1] && !is_flag(arguments[1]) &&
                      !settings_is_switch(flag) && !is_switch_field(flag, arguments[1]);
    const char *value = equals ? equals + 1 : nullptr;
    return apply_flag(command, flag, takes_next ? arguments[1] : value) ? 1 + takes_next : 0;
}

static int parse_argument(Command *command, char **arguments) {
    const char *argument = arguments[0];
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        command->help = true;
    } else if (command->is_task &&
               (strcmp(argument, "--verbose") == 0 || strcmp(argument, "-v") == 0)) {
        command->verbose = true;
    } else if (is_flag(argument)) {
        return parse_flag(command, arguments);
    } else if (command->is_task && !command->file) {
        command->file = argument;
    } else {
        warnx("unexpected \"%s\". See `mdpd %s --help`.", argument, command->name);
        return 0;
    }
    return 1;
}

/* Adds a field to `list`. A value of @FILE stands for that file's text. */
static bool add_expanded_field(Command *command, const ApiOption *field, OptionList *list) {
    if (*field->value != '@') {
        return options_add(list, field->name, field->value);
    }
    const char *path = field->value + 1;
    SCOPED_BUFFER text = {.context = &UNBUDGETED_CONTEXT};
    if (!file_read(path, command->settings.max_body, &text)) {
        warn("cannot read %s for %s", path, field->name);
        return false;
    }
    while (text.length > 0 &&
           (text.data[text.length - 1] == '\n' || text.data[text.length - 1] == '\r')) {
        text.data[--text.length] = '\0';
    }
    if (text.length == 0 || strlen(text.data) < text.length) {
        warnx("%s, given for %s, is empty or is not UTF-8 text.", path, field->name);
        return false;
    }
    command->file = command->file ? command->file : "/dev/null"; /* the fields may suffice */
    return options_add(list, field->name, text.data + measure_bom(text.data));
}

static bool read_field_files(Command *command) {
    OptionList expanded = {};
    bool valid = true;
    for (size_t i = 0; valid && i < command->fields.count; i++) {
        valid = add_expanded_field(command, &command->fields.items[i], &expanded);
    }
    options_free(&command->fields);
    command->fields = expanded;
    return valid;
}

bool command_parse(Command *command, char **arguments) {
    if (!settings_load(&command->settings, !command->is_task)) {
        return false;
    }
    while (*arguments && !command->help) {
        int consumed = parse_argument(command, arguments);
        if (consumed == 0) {
            return false;
        }
        arguments += consumed;
    }
    if (command->help) {
        return true;
    }
    RETURN_UNLESS(read_field_files(command));
    if (command->is_task && !command->file) {
        warnx("%s needs a FILE, or - for standard input.", command->name);
        return false;
    }
    return true;
}

void command_free(Command *command) {
    settings_free(&command->settings);
    options_free(&command->fields);
}
