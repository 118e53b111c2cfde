/* The open connections, and a monitor thread for what libmicrohttpd does not detect: a client that
 * disconnects while suspended, and one that is too slow without ever being idle. */
#pragma once

#include "server/base/ticker.h"
#include "server/http/exchange.h"

#include <sys/queue.h>
#include <sys/socket.h>

typedef struct Client Client;

typedef enum {
    CLIENT_IDLE, /* between requests, or sending headers */
    CLIENT_UPLOADING,
    CLIENT_WAITING,
    CLIENT_STREAMING,
    CLIENT_DOWNLOADING,
} ClientState;

typedef struct ClientList {
    const Settings *settings;
    Ticker monitor; /* stop it after all clients are removed */
    pthread_mutex_t lock;
    LIST_HEAD(, Client) list;
    atomic_size_t count;
    double busy_time; /* when a request was last active */
    bool is_idle;
} ClientList;

bool clients_start(ClientList *clients, const Settings *settings);
/* Cancels all requests. With `disconnect`, also shuts down every connection. */
void clients_cancel_all(ClientList *clients, bool disconnect);

/* Returns nullptr on allocation failure. Remove the client before its socket is closed. */
Client *client_add(ClientList *clients, int socket, const struct sockaddr *peer);
void client_remove(Client *client);
/* `exchange` must stay valid until the next state change. */
void client_set_state(Client *client, ClientState state, Exchange *exchange);
/* Records that body data has arrived. */
void client_record_activity(Client *client);
/* Returns true if --max-connections is exceeded and this client connected beyond the limit. */
bool client_exceeds_limit(const Client *client);
const char *client_get_address(const Client *client);
