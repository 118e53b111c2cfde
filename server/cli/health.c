/* `mdpd health`, for containers that have no HTTP client. */
#include "server/base/address.h"
#include "server/cli/command.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 3 };

/* A live TLS server closes the connection on plain HTTP; a hung one does not. */
static bool is_healthy(int fd, const Address *address, bool uses_tls) {
    static const char request[] = "GET /healthz HTTP/1.0\r\n\r\n";
    static const char expected[] = "HTTP/1.1 200";
    struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        connect(fd, &address->any, address->length) != 0 ||
        send(fd, request, strlen(request), MSG_NOSIGNAL) < 0) {
        return false;
    }
    char response[sizeof expected] = "";
    ssize_t count = recv(fd, response, strlen(expected), MSG_WAITALL);
    errno = count < 0 ? errno : EPROTO;
    return uses_tls ? count >= 0 || errno == ECONNRESET : strcmp(response, expected) == 0;
}

int command_check_health(const Command *command) {
    const Settings *settings = &command->settings;
    Address address;
    const char *error = address_parse(settings->listen, &address);
    if (!error) {
        /* Linux connects a wildcard address to loopback. */
        int fd = socket(address.any.sa_family, SOCK_STREAM, 0);
        if (fd < 0 || !is_healthy(fd, &address, settings->tls_cert != nullptr)) {
            error = errno == EAGAIN ? "no answer" : strerror(errno);
        }
        if (fd >= 0) {
            close(fd);
        }
    }
    if (error) {
        warnx("%s is not healthy: %s.", settings->listen, error);
    }
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
