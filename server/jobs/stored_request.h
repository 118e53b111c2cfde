/* Models and jobs are stored as the request that created them, so the store format is independent
 * of the solver's data structures. */
#pragma once

#include "server/store/store.h"

/* Borrows `request->body`. The caller checks `options.failed` and frees `options`. */
StoredRequest stored_request_pack(const ApiRequest *request);
/* Creates an empty request to load into. Release it with stored_request_free. */
StoredRequest stored_request_create(const mdp_context *context);
void stored_request_free(StoredRequest *stored);
/* Moves the body to `request`, whose options point into `stored`. */
StoreStatus stored_request_unpack(StoredRequest *stored, ApiRequest *request);
