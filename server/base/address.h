/* A socket address in the HOST:PORT form of --listen. */
#pragma once

#include <netdb.h>

typedef struct {
    char host[NI_MAXHOST]; /* as written, without brackets */
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t length;
} Address;

/* Returns nullptr or an error message. "PORT" means loopback and ":PORT" every interface. */
const char *address_parse(const char *text, Address *address);
/* Returns false unless `host` is an IP address. */
bool address_parse_literal(const char *host, Address *address);
bool address_is_loopback(const Address *address);
unsigned address_get_port(const Address *address);
/* Returns a listening socket, or -1 with errno set. Replaces port 0 by the assigned port. */
int address_listen(Address *address);
