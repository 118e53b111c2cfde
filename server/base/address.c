#include "server/base/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *resolve_host(const char *port, Address *address) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = nullptr;
    int error = getaddrinfo(address->host, port, &hints, &found);
    if (error || !found) {
        return gai_strerror(error);
    }
    /* Prefers IPv4 for a name such as localhost, because every client tries it. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *candidate = found; candidate; candidate = candidate->ai_next) {
        chosen =
            chosen->ai_family != AF_INET && candidate->ai_family == AF_INET ? candidate : chosen;
    }
    memcpy(&address->v6, chosen->ai_addr, chosen->ai_addrlen);
    address->length = chosen->ai_addrlen;
    freeaddrinfo(found);
    return nullptr;
}

const char *address_parse(const char *text, Address *address) {
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    if (!*port || port[strspn(port, "0123456789")] || strtoul(port, nullptr, 10) > UINT16_MAX ||
        strchr(text, '/')) {
        return "expected HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080";
    }
    *address = (Address){.host = "127.0.0.1"};
    if (colon == text) {
        *address = (Address){.host = "0.0.0.0"};
    } else if (colon) {
        int brackets = *text == '[' && colon[-1] == ']';
        snprintf(address->host, sizeof address->host, "%.*s", (int)(colon - text) - 2 * brackets,
                 text + brackets);
    }
    return resolve_host(port, address);
}

bool address_parse_literal(const char *host, Address *address) {
    if (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1) {
        address->any.sa_family = AF_INET;
        return true;
    }
    address->any.sa_family = AF_INET6;
    return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
}

bool address_is_loopback(const Address *address) {
    if (address->any.sa_family == AF_INET) {
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

unsigned address_get_port(const Address *address) {
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

int address_listen(Address *address) {
    int listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int enable = 1;
    if (listener >= 0 &&
        (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &enable, sizeof enable) != 0 ||
         bind(listener, &address->any, address->length) != 0 || listen(listener, SOMAXCONN) != 0 ||
         getsockname(listener, &address->any, &address->length) != 0)) {
        int saved_errno = errno;
        close(listener);
        errno = saved_errno;
        return -1;
    }
    return listener;
}
