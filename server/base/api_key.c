#include "server/base/api_key.h"

#include "server/base/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

enum { KEY_BYTES = 32, MAX_KEY_BYTES = 4096 };

/* Removes surrounding white space, which a header value cannot carry. */
static bool trim_key(Buffer *key, const char *source) {
    while (key->length > 0 && isspace((unsigned char)key->data[key->length - 1])) {
        key->data[--key->length] = '\0';
    }
    size_t skipped = key->length > 0 ? strspn(key->data, " \t\r\n") : 0;
    if (key->length == 0 || key->failed ||
        strcspn(key->data + skipped, "\r\n") + skipped < key->length) {
        log_message(LOG_ERROR, "api_key", "%s must hold a key, on one line.", source);
        return false;
    }
    key->length -= skipped;
    memmove(key->data, key->data + skipped, key->length + 1);
    return true;
}

static bool read_key(const char *path, Buffer *key) {
    if (!file_read(path, MAX_KEY_BYTES, key)) {
        log_message(LOG_ERROR, "api_key", "Cannot read the key in %s: %s.", path, strerror(errno));
        return false;
    }
    return trim_key(key, path);
}

/* Creates the file atomically. If two daemons race, the first key is kept. */
static bool generate_key(const char *path) {
    unsigned char secret[KEY_BYTES];
    char hex[2 * KEY_BYTES + 1];
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(hex, sizeof hex, secret, sizeof secret);
    char temporary_path[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(temporary_path, sizeof temporary_path, "%s.XXXXXX", path);
    int file = mkostemp(temporary_path, O_CLOEXEC); /* mode 0600 */
    if (file < 0) {
        return false;
    }
    bool created = dprintf(file, "%s\n", hex) == sizeof hex && fsync(file) == 0 &&
                   (link(temporary_path, path) == 0 || errno == EEXIST);
    int saved_errno = errno;
    close(file);
    unlink(temporary_path);
    errno = saved_errno;
    return created;
}

static bool load_generated_key(const Settings *settings, Buffer *key) {
    if (settings->database) {
        log_message(LOG_ERROR, "api_key",
                    "Daemons that share a database must share a key, so none is generated. "
                    "Set MDPD_API_KEY or --api-key-file.");
        return false;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/api-key", settings->data_dir ? settings->data_dir : "");
    if (!settings_create_data_dir(settings) || (access(path, F_OK) != 0 && !generate_key(path))) {
        log_message(LOG_ERROR, "api_key",
                    "Listening beyond loopback needs a key, and none can be kept in the data "
                    "directory: %s. Set --data-dir, MDPD_API_KEY or --api-key-file.",
                    strerror(errno));
        return false;
    }
    log_message(LOG_WARNING, "api_key",
                "Listening beyond loopback, so clients must send \"Authorization: Bearer KEY\". "
                "The key is in %s",
                path);
    return read_key(path, key);
}

bool api_key_load(const Settings *settings, bool on_loopback, Buffer *key) {
    const char *variable = getenv("MDPD_API_KEY");
    if (settings->api_key_file) {
        return read_key(settings->api_key_file, key);
    }
    if (variable && *variable) {
        buffer_append_string(key, variable);
        return trim_key(key, "MDPD_API_KEY");
    }
    if (!on_loopback && settings->no_api_key) {
        log_message(
            LOG_WARNING, "api_key",
            "Listening beyond loopback with --no-api-key: anyone who can connect is served.");
    }
    return on_loopback || settings->no_api_key || load_generated_key(settings, key);
}
