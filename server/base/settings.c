#include "server/base/settings.h"

#include "api/base/request.h"
#include "server/base/system.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/stat.h>

typedef enum { TEXT, LIST, SWITCH, LEVEL, COUNT, BYTES, SECONDS } SettingKind;

typedef struct {
    const char *flag;
    size_t offset;
    SettingKind kind;
    bool for_tasks;            /* also applies to command-line tasks */
    const char *operand;       /* its name in the help */
    const char *default_value; /* nullptr: none, or derived by settings_derive_defaults */
    double min, max;           /* for numbers; a `max` of 0 means unbounded */
    const char *help;
} Setting;

#define OFFSET(member) offsetof(Settings, member)

// clang-format off
static const Setting SETTINGS[] = {
    {"listen", OFFSET(listen), TEXT, false, "HOST:PORT", "127.0.0.1:8080", 0, 0,
     "where to listen"},
    {"workers", OFFSET(workers), COUNT, true, "N", nullptr, 1, 1024,
     "threads that solve (one for each core)"},
    {"log-level", OFFSET(log_level), LEVEL, false, "LEVEL", "info", 0, 0,
     "info logs every request; or warning, error"},
    {"drain-seconds", OFFSET(drain_seconds), SECONDS, false, "SECONDS", "25", 0, 0,
     "how long requests may run on after SIGTERM"},

    {"api-key-file", OFFSET(api_key_file), TEXT, false, "FILE", nullptr, 0, 0,
     "holds the key that clients must send; or set MDPD_API_KEY"},
    {"no-api-key", OFFSET(no_api_key), SWITCH, false, "", nullptr, 0, 0,
     "listen beyond loopback without making a key"},
    {"cors-origin", OFFSET(cors_origins), LIST, false, "URL", nullptr, 0, 0,
     "a web origin that may call the API; repeatable"},
    {"allowed-host", OFFSET(allowed_hosts), LIST, false, "NAME", nullptr, 0, 0,
     "a host name to answer to without a key; repeatable"},
    {"tls-cert", OFFSET(tls_cert), TEXT, false, "FILE", nullptr, 0, 0,
     "serve HTTPS with this PEM certificate chain"},
    {"tls-key", OFFSET(tls_key), TEXT, false, "FILE", nullptr, 0, 0,
     "the certificate's PEM private key"},

    {"max-body", OFFSET(max_body), BYTES, true, "BYTES", "2G", 1, 0,
     "size of a request body, once inflated"},
    {"max-depth", OFFSET(max_depth), COUNT, true, "N", "64", 1, API_MAX_JSON_DEPTH,
     "nesting of JSON"},
    {"max-seconds", OFFSET(max_seconds), SECONDS, true, "SECONDS", "1h", 0, 0,
     "time to solve one request; 0 for no limit"},
    {"max-request-memory", OFFSET(max_request_memory), BYTES, true, "BYTES", nullptr, 1, 0,
     "memory for one request (3/4 of --max-memory)"},
    {"max-memory", OFFSET(max_memory), BYTES, true, "BYTES", nullptr, 1, 0,
     "memory for all requests (3/4 of the machine's)"},
    {"max-queue", OFFSET(max_queue), COUNT, false, "N", "256", 0, 0,
     "long requests that may wait for a worker"},
    {"max-connections", OFFSET(max_connections), COUNT, false, "N", "4096", 1, 1e6,
     "open connections"},
    {"max-upload-seconds", OFFSET(max_upload_seconds), SECONDS, false, "SECONDS", "10m", 1e-3, 0,
     "time to send one request body"},
    {"max-idle-seconds", OFFSET(max_idle_seconds), SECONDS, false, "SECONDS", "75", 1, 1e6,
     "silence on a connection, and time to send headers"},

    {"data-dir", OFFSET(data_dir), TEXT, false, "DIR", nullptr, 0, 0,
     "holds stored models and jobs (~/.local/state/mdpd)"},
    {"database", OFFSET(database), TEXT, false, "URL", nullptr, 0, 0,
     "keep them in PostgreSQL instead: postgresql://..."},
    {"max-stored", OFFSET(max_stored_bytes), BYTES, false, "BYTES", "64G", 1, 0,
     "size of all stored models, jobs and results"},
    {"model-cache", OFFSET(model_cache), BYTES, false, "BYTES", nullptr, 0, 0,
     "memory for stored models (1/4 of --max-memory)"},
    {"max-jobs", OFFSET(max_jobs), COUNT, false, "N", "100000", 1, 0,
     "jobs that have not ended"},
    {"job-attempts", OFFSET(max_attempts), COUNT, false, "N", "5", 1, 1e6,
     "starts of a job that keeps being interrupted"},
    {"job-expiry", OFFSET(job_expiry_seconds), SECONDS, false, "SECONDS", "7d", 1e-3, 1e10,
     "how long an ended job is kept"},
    {"job-lease", OFFSET(lease_seconds), SECONDS, false, "SECONDS", "10", 1e-2, 1e6,
     "silence after which a daemon's jobs are taken over"},
};

typedef struct {
    SettingKind kind;
    const char *suffix;
    double factor;
} Unit;

static const Unit UNITS[] = {
    {BYTES, "K", 0x1p10}, {BYTES, "KiB", 0x1p10}, {BYTES, "KB", 1e3}, {BYTES, "B", 1},
    {BYTES, "M", 0x1p20}, {BYTES, "MiB", 0x1p20}, {BYTES, "MB", 1e6},
    {BYTES, "G", 0x1p30}, {BYTES, "GiB", 0x1p30}, {BYTES, "GB", 1e9},
    {BYTES, "T", 0x1p40}, {BYTES, "TiB", 0x1p40}, {BYTES, "TB", 1e12},
    {SECONDS, "ms", 1e-3}, {SECONDS, "s", 1}, {SECONDS, "m", 60}, {SECONDS, "h", 3600},
    {SECONDS, "d", 86400},
};

static const char *const EXPECTED[] = {
    [TEXT] = "some text",
    [LIST] = "names with commas between them, 64 at most",
    [SWITCH] = "true or false",
    [LEVEL] = "info, warning or error",
    [COUNT] = "a whole number",
    [BYTES] = "a size such as 1000000, 512M or 2G",
    [SECONDS] = "a time such as 90, 0.5, 15m or 2h",
};
// clang-format on

enum { SETTING_COUNT = countof(SETTINGS), VARIABLE_BYTES = 64, HELP_COLUMN = 28 };
constexpr double MAX_QUANTITY = 0x1p60;

static const Setting *find_setting(const char *flag) {
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (strcmp(SETTINGS[i].flag, flag) == 0) {
            return &SETTINGS[i];
        }
    }
    return nullptr;
}

/* Accepts nullptr. */
static const char *adopt_string(Settings *settings, char *text) {
    if (!text || settings->owned_count == MAX_OWNED_STRINGS) {
        free(text);
        return nullptr;
    }
    settings->owned[settings->owned_count++] = text;
    return text;
}

static int find_keyword(const char *text, const char *const *keywords) {
    for (int i = 0; keywords[i]; i++) {
        if (strcasecmp(text, keywords[i]) == 0) {
            return i;
        }
    }
    return -1;
}

/* Returns NAN unless `text` is a number with an optional unit of `kind`. */
static double parse_quantity(SettingKind kind, const char *text) {
    char *suffix = nullptr;
    double number = strtod(text, &suffix);
    if (suffix == text) {
        return NAN;
    }
    suffix += strspn(suffix, " ");
    for (size_t i = 0; i < countof(UNITS); i++) {
        if (UNITS[i].kind == kind && strcasecmp(suffix, UNITS[i].suffix) == 0) {
            return number * UNITS[i].factor;
        }
    }
    return *suffix || (kind == COUNT && number != floor(number)) ? NAN : number;
}

static bool set_quantity(const Setting *setting, void *member, const char *text) {
    double number = parse_quantity(setting->kind, text);
    if (!(number >= setting->min && number <= (setting->max > 0 ? setting->max : MAX_QUANTITY))) {
        return false;
    }
    if (setting->kind == SECONDS) {
        *(double *)member = number;
    } else {
        *(size_t *)member = (size_t)number;
    }
    return true;
}

static bool extend_list(Settings *settings, NameList *list, const char *text) {
    static const char separators[] = ", ";
    if (list->from_variable) {
        *list = (NameList){};
    }
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        /* An origin copied from the address bar ends in a slash. */
        const char *item =
            adopt_string(settings, strndup(text, length - (text[length - 1] == '/')));
        if (!item || list->count == MAX_LIST_ITEMS) {
            return false;
        }
        list->items[list->count++] = item;
        text += length;
    }
    return true;
}

static bool set_member(Settings *settings, const Setting *setting, const char *text) {
    static const char *const booleans[] = {"false", "true", "0",  "1",    "no",
                                           "yes",   "off",  "on", nullptr};
    void *member = (char *)settings + setting->offset;
    switch (setting->kind) {
    case TEXT:
        *(const char **)member = text;
        return *text != '\0';
    case LIST:
        return extend_list(settings, member, text);
    case SWITCH:
        *(bool *)member = find_keyword(text, booleans) % 2 == 1;
        return find_keyword(text, booleans) >= 0;
    case LEVEL: {
        int level = find_keyword(text, LOG_LEVEL_NAMES);
        *(LogLevel *)member = (LogLevel)MAX(level, LOG_INFO);
        return level >= 0;
    }
    default:
        return set_quantity(setting, member, text);
    }
}

/* `variable` is the environment variable that supplied `text`, or nullptr for a flag. */
static bool apply_setting(Settings *settings, const Setting *setting, const char *text,
                          const char *variable) {
    if (set_member(settings, setting, text)) {
        return true;
    }
    fprintf(stderr, "mdpd: %s%s is \"%s\", but takes %s", variable ? "" : "--",
            variable ? variable : setting->flag, text, EXPECTED[setting->kind]);
    if (setting->kind >= COUNT) {
        fprintf(stderr, ", from %.10g", setting->min);
    }
    if (setting->max > 0) {
        fprintf(stderr, " to %.10g", setting->max);
    }
    fputs(".\n", stderr);
    return false;
}

static void format_variable_name(const char *flag, char variable[VARIABLE_BYTES]) {
    snprintf(variable, VARIABLE_BYTES, "MDPD_%s", flag);
    for (char *character = variable; *character; character++) {
        *character = (char)(*character == '-' ? '_' : toupper(*character));
    }
}

bool settings_load(Settings *settings, bool serving) {
    *settings = (Settings){.model_cache = SIZE_MAX};
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        char variable[VARIABLE_BYTES];
        format_variable_name(setting->flag, variable);
        const char *text = serving || setting->for_tasks ? getenv(variable) : nullptr;
        text = text && *text ? text : setting->default_value;
        if (text && !apply_setting(settings, setting, text, variable)) {
            return false;
        }
    }
    settings->cors_origins.from_variable = true;
    settings->allowed_hosts.from_variable = true;
    return true;
}

bool settings_has_flag(const char *name, bool serving) {
    const Setting *setting = find_setting(name);
    return setting && (serving || setting->for_tasks);
}

bool settings_is_switch(const char *name) {
    const Setting *setting = find_setting(name);
    return setting && setting->kind == SWITCH;
}

bool settings_set(Settings *settings, const char *name, const char *value) {
    return apply_setting(settings, find_setting(name), value, nullptr);
}

static char *get_default_data_dir(void) {
    const char *state = getenv("XDG_STATE_HOME");
    bool has_state = state && *state == '/';
    const char *base = has_state ? state : getenv("HOME");
    char *path = nullptr;
    if (!base || !*base ||
        asprintf(&path, "%s%s/mdpd", base, has_state ? "" : "/.local/state") < 0) {
        return nullptr;
    }
    return path;
}

bool settings_derive_defaults(Settings *settings, bool serving) {
    if (!settings->tls_cert != !settings->tls_key) {
        warnx("--tls-cert and --tls-key go together.");
        return false;
    }
    if (settings->workers == 0) {
        settings->workers = system_get_core_count();
    }
    if (settings->max_memory == 0) {
        /* One more stack covers all of the daemon's service threads. */
        size_t stack_count =
            settings->workers + 1 + (serving ? STORE_SLOTS + STORE_RESERVE + 1 : 0);
        size_t default_limit = system_get_memory_limit(stack_count) / 4 * 3;
        size_t requested = settings->max_request_memory;
        settings->max_memory = requested > default_limit ? requested : default_limit;
    }
    if (settings->max_request_memory == 0) {
        settings->max_request_memory = settings->max_memory - settings->max_memory / 4;
    } else if (settings->max_request_memory > settings->max_memory) {
        settings->max_request_memory = settings->max_memory;
    }
    if (settings->model_cache == SIZE_MAX) {
        settings->model_cache = settings->max_memory / 4;
    }
    if (!settings->data_dir) {
        settings->data_dir = adopt_string(settings, get_default_data_dir());
    }
    return true;
}

void settings_free(Settings *settings) {
    while (settings->owned_count > 0) {
        free(settings->owned[--settings->owned_count]);
    }
}

void settings_print_help(FILE *file, bool serving) {
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        if (serving || setting->for_tasks) {
            fprintf(file, "  --%s %-*s%s", setting->flag, HELP_COLUMN - (int)strlen(setting->flag),
                    setting->operand, setting->help);
            if (setting->default_value) {
                fprintf(file, " (%s)", setting->default_value);
            }
            fputc('\n', file);
        }
    }
}

bool settings_create_data_dir(const Settings *settings) {
    char path[PATH_MAX];
    if (!settings->data_dir || strlen(settings->data_dir) + 1 >= sizeof path) {
        errno = settings->data_dir ? ENAMETOOLONG : ENOENT;
        return false;
    }
    snprintf(path, sizeof path, "%s/", settings->data_dir);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST) {
            return false;
        }
        *slash = '/';
    }
    return true;
}
