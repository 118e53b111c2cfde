/* Stored models. Deletion marks a model; it is removed once no job pins it. */
#include "server/store/internal.h"

#define MODEL_COLUMNS "id, created_at, bytes, summary"

static void visit_row(Session *session, ModelVisitor *visit, void *user) {
    StoredModel model = {.created_at = column_get_integer(session, 1),
                         .bytes = column_get_integer(session, 2)};
    column_copy_string(session, 0, model.id, sizeof model.id);
    model.summary = column_get_bytes(session, 3, &model.summary_length);
    visit(user, &model);
}

static bool undelete_model(Session *session, const char *id) {
    return SQL(session, "UPDATE mdpd_models SET deleted = 0 WHERE id = $1 RETURNING id",
               bind_text(id));
}

StoreStatus store_put_model(Store *store, const char *id, const StoredRequest *request,
                            const Buffer *summary, bool *created) {
    *created = false;
    Session session = session_begin(store, SESSION_WRITE);
    session_require_row(&session, undelete_model(&session, id));
    StoreStatus status = session_end(&session);
    if (status != STORE_MISSING) {
        return status;
    }
    session = session_begin_with_quota(store, request->body.length, false);
    *created =
        SQL(&session,
            "INSERT INTO mdpd_models (id, created_at, summary, " REQUEST_COLUMNS ")"
            " VALUES ($1, mdpd_now(), $2, $3, $4, $5, $6, $7)"
            " ON CONFLICT DO NOTHING RETURNING id",
            bind_text(id), bind_bytes(summary->data, summary->length), REQUEST_VALUES(request));
    if (*created) {
        chunks_write(&session, id, PART_REQUEST, &request->body, 0);
    } else {
        undelete_model(&session, id);
    }
    return session_end(&session);
}

StoreStatus store_get_model(Store *store, const char *id, const char *job_id, ModelVisitor *visit,
                            void *user) {
    Session session = session_begin(store, SESSION_READ);
    bool row = SQL(&session,
                   "SELECT " MODEL_COLUMNS " FROM mdpd_models WHERE id = $1 AND (deleted = 0"
                   " OR EXISTS (SELECT 1 FROM mdpd_pins WHERE job = $2 AND model = $1))",
                   bind_text(id), bind_text(job_id));
    if (session_require_row(&session, row)) {
        visit_row(&session, visit, user);
    }
    return session_end(&session);
}

StoreStatus store_list_models(Store *store, const StorePage *page, ModelVisitor *visit,
                              void *user) {
    Session session = session_begin(store, SESSION_READ);
    for (bool row = SQL(&session,
                        "SELECT " MODEL_COLUMNS " FROM mdpd_models"
                        " WHERE deleted = 0 AND (created_at, id) < ($1, $2)"
                        " ORDER BY created_at DESC, id DESC LIMIT $3",
                        bind_integer(page->before_time), bind_text(page->before_id),
                        bind_integer(page->limit));
         row; row = session_next_row(&session)) {
        visit_row(&session, visit, user);
    }
    return session_end(&session);
}

StoreStatus store_load_model(Store *store, const char *id, StoredRequest *request) {
    Session session = session_begin(store, SESSION_SNAPSHOT);
    bool row =
        SQL(&session, "SELECT " REQUEST_COLUMNS " FROM mdpd_models WHERE id = $1", bind_text(id));
    if (session_require_row(&session, row)) {
        chunks_read_request(&session, id, request);
    }
    return session_end(&session);
}

bool model_row_purge(Session *session) {
    if (!SQL(session, "DELETE FROM mdpd_models WHERE id = (SELECT id FROM mdpd_models"
                      " WHERE deleted = 1 AND NOT EXISTS (SELECT 1 FROM mdpd_pins WHERE model = id)"
                      " LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id")) {
        return false;
    }
    char id[STORE_ID_SIZE];
    column_copy_string(session, 0, id, sizeof id);
    chunks_delete(session, id, PART_REQUEST);
    return true;
}

StoreStatus store_delete_model(Store *store, const char *id) {
    Session session = session_begin(store, SESSION_WRITE);
    session_require_row(&session, SQL(&session,
                                      "UPDATE mdpd_models SET deleted = 1"
                                      " WHERE id = $1 AND deleted = 0 RETURNING id",
                                      bind_text(id)));
    model_row_purge(&session);
    return session_end(&session);
}
