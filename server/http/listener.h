/* The libmicrohttpd I/O threads. */
#pragma once

#include "server/base/address.h"
#include "server/http/server.h"

/* Zero-initialize. */
typedef struct {
    struct MHD_Daemon *daemon;
    Buffer certificate, private_key;
    atomic_bool listening;
} Listener;

/* Returns false after logging the cause. Call listener_stop in either case. */
bool listener_start(Listener *listener, Server *server, Address *address);
/* No request may be in flight. */
void listener_stop(Listener *listener);
