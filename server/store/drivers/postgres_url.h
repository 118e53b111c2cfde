/* Validates the --database URL, and connects to it. */
#pragma once

#include <libpq-fe.h>

/* Returns false if libpq would misread `url`, in which case its messages could quote the password.
 */
bool postgres_is_valid_url(const char *url);
/* Blocks until the attempt ends. Check the result with PQstatus. */
PGconn *postgres_connect(const char *url);
/* Returns true if the server is up or `url` is unusable, so that an attempt to connect is brief. */
bool postgres_ping(const char *url);
/* After postgres_ping: returns true if connecting fails for a reason that will not go away by
 * itself. */
bool postgres_is_rejected(const char *url);
