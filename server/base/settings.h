/* Settings. A flag overrides its MDPD_* environment variable, which overrides the default. */
#pragma once

#include "server/base/log.h"

#include <stdcountof.h>
#include <stdio.h>

enum { STORE_SLOTS = 4, STORE_RESERVE = 4 }; /* threads of the pool that may block on the store */
enum { MAX_LIST_ITEMS = 64, MAX_OWNED_STRINGS = 2 * MAX_LIST_ITEMS + 1 };

typedef struct {
    const char *items[MAX_LIST_ITEMS];
    size_t count;
    bool from_variable; /* the first flag replaces the list instead of extending it */
} NameList;

/* String members are nullptr if unset. */
typedef struct {
    const char *listen;
    size_t workers;
    LogLevel log_level;
    double drain_seconds;

    const char *api_key_file;
    bool no_api_key;
    NameList cors_origins, allowed_hosts;
    const char *tls_cert, *tls_key;

    size_t max_body, max_depth;
    size_t max_request_memory, max_memory;
    size_t max_queue, max_connections;
    double max_seconds, max_upload_seconds, max_idle_seconds;

    const char *data_dir; /* may not exist yet; nullptr if the user has no home directory */
    const char *database; /* may hold a password: never log it */
    size_t max_stored_bytes, model_cache, max_jobs, max_attempts;
    double job_expiry_seconds, lease_seconds;

    char *owned[MAX_OWNED_STRINGS]; /* strings that the members point to */
    size_t owned_count;
} Settings;

/* Functions print an error before returning false. Unless `serving`, only the settings that limit
 * one request apply. */
[[nodiscard]] bool settings_load(Settings *settings, bool serving);
/* Flags are named without their leading dashes. */
bool settings_has_flag(const char *name, bool serving);
bool settings_is_switch(const char *name);
[[nodiscard]] bool settings_set(Settings *settings, const char *name, const char *value);
/* Derives the defaults that depend on the machine or on other settings. */
[[nodiscard]] bool settings_derive_defaults(Settings *settings, bool serving);
void settings_free(Settings *settings);
void settings_print_help(FILE *file, bool serving);

/* Creates data_dir and its parents with mode 0700. Sets errno on failure. */
[[nodiscard]] bool settings_create_data_dir(const Settings *settings);
