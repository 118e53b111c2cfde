#include "server/http/listener.h"

#include "server/base/files.h"
#include "server/base/system.h"
#include "server/http/clients.h"
#include "server/http/request_state.h"

#include <errno.h>
#include <strings.h>
#include <sys/param.h>

enum {
    CONNECTION_BYTES = 64 << 10, /* for headers and the I/O buffer; all of it stays resident */
    SPARE_CONNECTIONS = 256,     /* beyond the limit, to answer probes and send 503 */
    SPARE_FILES = 128,           /* for the store and the log */
    CORES_PER_THREAD = 4,
    MAX_THREADS = 8,
    MAX_PEM_BYTES = 1 << 20,
};

/* Returns the path of a request target. For the absolute form (RFC 9112, section 3.2.2), also
 * copies the authority, without any user information, to `host`. */
static const char *split_target(const char *target, char host[NI_MAXHOST]) {
    *host = '\0';
    if (strncasecmp(target, "http://", strlen("http://")) != 0 &&
        strncasecmp(target, "https://", strlen("https://")) != 0) {
        return target;
    }
    const char *authority = strchr(target, '/') + 2;
    const char *path = strchrnul(authority, '/');
    const char *at_sign = memrchr(authority, '@', (size_t)(path - authority));
    authority = at_sign ? at_sign + 1 : authority;
    snprintf(host, NI_MAXHOST, "%.*s", (int)(path - authority), authority);
    return *path ? path : "/";
}

/* Called once with the headers, once for each piece of the body, once at its end, and once more
 * after a suspension. */
static enum MHD_Result handle_request(void *server, struct MHD_Connection *connection,
                                      const char *target, const char *method, const char *,
                                      const char *bytes, size_t *length, void **slot) {
    HttpRequestState *state = *slot;
    if (!state) {
        char authority[NI_MAXHOST];
        const char *path = split_target(target, authority);
        *slot = state = request_state_open(server, connection, method, path);
        if (!state) {
            return MHD_NO;
        }
        const char *host = *authority ? authority : exchange_get_header(&state->exchange, "Host");
        return request_read_headers(state, method, host, path) ? response_send(state) : MHD_YES;
    }
    if (*length > 0) {
        bool keep_open = request_append_body(state, bytes, *length);
        *length = 0;
        return keep_open ? MHD_YES : MHD_NO;
    }
    if (!state->has_response && request_finish_body(state) && !request_dispatch(state)) {
        return MHD_YES;
    }
    return response_send(state);
}

static void handle_request_end(void *, struct MHD_Connection *, void **slot,
                               enum MHD_RequestTerminationCode reason) {
    if (*slot) {
        request_state_finish(*slot, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK);
        *slot = nullptr;
    }
}

static void handle_connection_event(void *clients, struct MHD_Connection *connection, void **client,
                                    enum MHD_ConnectionNotificationCode event) {
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        int socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        const struct sockaddr *peer =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
        *client = client_add(clients, socket, peer);
    } else if (*client) {
        client_remove(*client);
    }
}

/* After startup the library only reports client errors, and may quote request headers. */
[[gnu::format(printf, 2, 0)]] static void log_library_message(void *user, const char *format,
                                                              va_list arguments) {
    const Listener *listener = user;
    if (!listener->listening) {
        [[gnu::cleanup(buffer_free)]] Buffer message = {.context = &UNBUDGETED_CONTEXT};
        buffer_vformat(&message, format, arguments);
        log_message(LOG_ERROR, "http", "%s", message.failed ? format : message.data);
    }
}

static bool read_pem(const char *path, Buffer *pem) {
    *pem = (Buffer){.context = &UNBUDGETED_CONTEXT};
    if (path && !file_read(path, MAX_PEM_BYTES, pem)) {
        log_message(LOG_ERROR, "tls", "Cannot read %s: %s.", path, strerror(errno));
        return false;
    }
    return true;
}

static size_t get_connection_limit(const Settings *settings) {
    size_t requested = settings->max_connections + SPARE_CONNECTIONS;
    size_t files = system_raise_file_limit();
    if (files >= requested + SPARE_FILES) {
        return requested;
    }
    size_t allowed = files > 2 * (size_t)SPARE_FILES ? files - SPARE_FILES : files / 2;
    log_message(LOG_WARNING, "settings", "The limit on open files allows only %zu connections.",
                allowed);
    return allowed;
}

static struct MHD_Daemon *start_daemon(Listener *listener, Server *server, int socket) {
    const Settings *settings = server->settings;
    size_t threads = settings->workers / CORES_PER_THREAD;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_EXTERNAL_LOGGER, (intptr_t)log_library_message, listener},
        {MHD_OPTION_LISTEN_SOCKET, socket, nullptr},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)handle_request_end, nullptr},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)handle_connection_event, server->clients},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)get_connection_limit(settings), nullptr},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, nullptr},
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)settings->max_idle_seconds, nullptr},
        {MHD_OPTION_END, 0, nullptr},
    };
    struct MHD_OptionItem thread_options[] = {
        {threads > 1 ? MHD_OPTION_THREAD_POOL_SIZE : MHD_OPTION_END,
         (intptr_t)(MIN(threads, MAX_THREADS)), nullptr},
        {MHD_OPTION_END, 0, nullptr},
    };
    struct MHD_OptionItem tls_options[] = {
        {settings->tls_cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         listener->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, listener->private_key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, nullptr},
    };
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG |
                     (settings->tls_cert ? MHD_USE_TLS : 0);
    return MHD_start_daemon(flags, 0, nullptr, nullptr, handle_request, server, MHD_OPTION_ARRAY,
                            options, MHD_OPTION_ARRAY, thread_options, MHD_OPTION_ARRAY,
                            tls_options, MHD_OPTION_END);
}

bool listener_start(Listener *listener, Server *server, Address *address) {
    const Settings *settings = server->settings;
    if (!read_pem(settings->tls_cert, &listener->certificate) ||
        !read_pem(settings->tls_key, &listener->private_key)) {
        return false;
    }
    int socket = address_listen(address);
    if (socket < 0) {
        log_message(LOG_ERROR, "listen", "Cannot listen on %s: %s. Choose another with --listen.",
                    settings->listen, strerror(errno));
        return false;
    }
    listener->daemon = start_daemon(listener, server, socket);
    if (!listener->daemon) {
        log_message(LOG_ERROR, "listen", "Cannot start the server.%s",
                    settings->tls_cert ? " --tls-cert and --tls-key must be a PEM certificate and "
                                         "its private key, with no passphrase."
                                       : "");
    }
    listener->listening = listener->daemon != nullptr;
    return listener->listening;
}

void listener_stop(Listener *listener) {
    if (listener->daemon) {
        MHD_stop_daemon(listener->daemon);
    }
    buffer_free(&listener->certificate);
    buffer_free(&listener->private_key);
}
