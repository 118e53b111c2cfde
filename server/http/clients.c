#include "server/http/clients.h"

#include "server/base/scoped_lock.h"

#include <malloc.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>

/* Polling adds no cost to a short request; registering each socket would add two system calls. */
constexpr double POLL_SECONDS = 0.02;
constexpr double IDLE_SECONDS = 1;
constexpr double KEEP_ALIVE_SECONDS = 15;

struct Client {
    ClientList *clients;
    LIST_ENTRY(Client) link;
    int socket;
    bool is_over_limit;
    char address[INET6_ADDRSTRLEN];
    ClientState state;
    Exchange *exchange;
    double state_time;            /* of the last state change or keep-alive */
    _Atomic double activity_time; /* while uploading */
};

/* ---- The monitor thread, which holds the lock while it checks clients ---- */

/* libmicrohttpd then detects the shutdown and closes the connection. */
static void disconnect_client(const Client *client) {
    shutdown(client->socket, SHUT_RDWR);
}

static void cancel_request(const Client *client) {
    if (client->state == CLIENT_WAITING || client->state == CLIENT_STREAMING) {
        exchange_cancel(client->exchange);
    }
    if (client->state == CLIENT_STREAMING) {
        stream_abort(client->exchange->stream);
    }
}

static bool has_disconnected(const Client *client) {
    struct pollfd descriptor = {.fd = client->socket, .events = POLLRDHUP};
    return poll(&descriptor, 1, 0) > 0;
}

static void send_keepalive(Client *client, double now) {
    const Exchange *exchange = client->exchange;
    if (now - client->state_time > KEEP_ALIVE_SECONDS &&
        strcmp(exchange->content_type, EVENT_STREAM_TYPE) == 0) {
        stream_write_keepalive(exchange->stream);
        client->state_time = now;
    }
}

static bool has_timed_out(const Client *client, double now) {
    const Settings *settings = client->clients->settings;
    if (client->state == CLIENT_IDLE) {
        return now - client->state_time > settings->max_idle_seconds;
    }
    /* libmicrohttpd misses a close that comes together with the last bytes. */
    return now - client->state_time > settings->max_upload_seconds ||
           (client->state == CLIENT_UPLOADING && now - client->activity_time > IDLE_SECONDS &&
            has_disconnected(client));
}

static void check_client(Client *client, double now) {
    if (client->state != CLIENT_WAITING && client->state != CLIENT_STREAMING) {
        if (has_timed_out(client, now)) {
            disconnect_client(client);
        }
    } else if (now - client->exchange->start_time > POLL_SECONDS && has_disconnected(client)) {
        cancel_request(client);
    } else if (client->state == CLIENT_STREAMING) {
        send_keepalive(client, now);
    }
}

static double monitor_clients(void *argument) {
    ClientList *clients = argument;
    pthread_mutex_lock(&clients->lock);
    double now = mdp_now();
    for (Client *client = LIST_FIRST(&clients->list); client; client = LIST_NEXT(client, link)) {
        clients->busy_time = client->state != CLIENT_IDLE ? now : clients->busy_time;
        check_client(client, now);
    }
    bool becomes_idle = !clients->is_idle && now - clients->busy_time > 2 * IDLE_SECONDS;
    clients->is_idle |= becomes_idle;
    double interval = clients->is_idle ? IDLE_SECONDS : POLL_SECONDS;
    pthread_mutex_unlock(&clients->lock);
    /* malloc retains freed memory under load. Return it to the kernel when idle. */
    if (becomes_idle) {
        malloc_trim(0);
    }
    return interval;
}

bool clients_start(ClientList *clients, const Settings *settings) {
    *clients =
        (ClientList){.settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER, .is_idle = true};
    return ticker_start(&clients->monitor, monitor_clients, clients);
}

void clients_cancel_all(ClientList *clients, bool disconnect) {
    SCOPED_LOCK(&clients->lock);
    for (const Client *client = LIST_FIRST(&clients->list); client;
         client = LIST_NEXT(client, link)) {
        cancel_request(client);
        if (disconnect) {
            disconnect_client(client);
        }
    }
}

Client *client_add(ClientList *clients, int socket, const struct sockaddr *peer) {
    Client *client = malloc(sizeof *client);
    if (!client) {
        return nullptr;
    }
    *client = (Client){.clients = clients, .socket = socket, .state_time = mdp_now()};
    socklen_t length =
        peer->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    getnameinfo(peer, length, client->address, sizeof client->address, nullptr, 0, NI_NUMERICHOST);
    SCOPED_LOCK(&clients->lock);
    client->is_over_limit = ++clients->count > clients->settings->max_connections;
    LIST_INSERT_HEAD(&clients->list, client, link);
    return client;
}

void client_remove(Client *client) {
    ClientList *clients = client->clients;
    pthread_mutex_lock(&clients->lock);
    LIST_REMOVE(client, link);
    clients->count--;
    pthread_mutex_unlock(&clients->lock);
    free(client);
}

void client_set_state(Client *client, ClientState state, Exchange *exchange) {
    ClientList *clients = client->clients;
    double now = mdp_now();
    atomic_store_explicit(&client->activity_time, now, memory_order_relaxed);
    SCOPED_LOCK(&clients->lock);
    client->state = state;
    client->exchange = exchange;
    client->state_time = now;
    clients->busy_time = now;
    if (clients->is_idle) {
        clients->is_idle = false;
        ticker_wake(&clients->monitor);
    }
}

void client_record_activity(Client *client) {
    atomic_store_explicit(&client->activity_time, mdp_now(), memory_order_relaxed);
}

bool client_exceeds_limit(const Client *client) {
    return client->is_over_limit &&
           client->clients->count > client->clients->settings->max_connections;
}

const char *client_get_address(const Client *client) {
    return client->address;
}
