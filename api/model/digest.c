/* The content hash from which a stored model's id is derived. Its input must never change. */
#include "api/model/model.h"

#include <sodium.h>

/* Each array is prefixed with its length, so that the encoding is unambiguous. */
static void hash_array(crypto_generichash_state *hash, const void *items, int64_t count,
                       size_t size) {
    uint64_t bytes = items ? (uint64_t)count * size : 0;
    crypto_generichash_update(hash, (const unsigned char *)&bytes, sizeof bytes);
    if (bytes > 0) {
        crypto_generichash_update(hash, items, bytes);
    }
}

static void hash_names(crypto_generichash_state *hash, const Names *names) {
    int32_t header[] = {names->count, names->first, names->base_unstated, names->listed != nullptr};
    hash_array(hash, header, 1, sizeof header);
    for (int32_t i = 0; names->listed && i < names->count; i++) {
        Name name = names_get(names, i);
        hash_array(hash, name.text, (int64_t)name.length, 1);
        hash_array(hash, name.text ? nullptr : &name.number, 1, sizeof name.number);
    }
}

static void hash_rows(crypto_generichash_state *hash, const mdp_rows *rows) {
    int32_t entries = rows->count > 0 ? rows->start[rows->count] : 0;
    hash_array(hash, rows->start, (int64_t)rows->count + 1, sizeof(int32_t));
    hash_array(hash, rows->next, entries, sizeof(int32_t));
    hash_array(hash, rows->probability, entries, sizeof(double));
}

static void hash_period(crypto_generichash_state *hash, const mdp_model *model) {
    int32_t pairs = model->first_pair[model->size];
    int64_t header[] = {model->sense > 0, model->rows_normalized};
    hash_array(hash, header, 1, sizeof header);
    hash_array(hash, model->first_pair, (int64_t)model->size + 1, sizeof(int32_t));
    hash_array(hash, model->action, pairs, sizeof(int32_t));
    hash_array(hash, model->reward, pairs, sizeof(double));
    hash_array(hash, model->row, pairs, sizeof(int32_t));
    hash_rows(hash, &model->rows);
    hash_array(hash, model->terminal_value, model->size, sizeof(double));
    hash_rows(hash, &model->outcomes);
    hash_array(hash, model->outcome_reward,
               model->outcomes.count > 0 ? model->outcomes.start[pairs] : 0, sizeof(double));
}

static int hash_json_text(const char *text, size_t length, void *hash) {
    return crypto_generichash_update(hash, (const unsigned char *)text, length);
}

void api_model_compute_digest(const ApiModel *model, unsigned char digest[32]) {
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, nullptr, 0, crypto_generichash_BYTES);
    int32_t header[] = {model->model_count, model->has_periods, model->index_base};
    hash_array(&hash, header, 1, sizeof header);
    hash_array(&hash, model->axes, model->axes ? (int64_t)strlen(model->axes) : 0, 1);
    hash_names(&hash, &model->states);
    hash_names(&hash, &model->actions);
    /* A program is identified by its source, however it is represented. */
    for (int32_t i = 0; !model->program && i < model->model_count; i++) {
        hash_period(&hash, model->models[i]);
    }
    if (model->log.pairs || model->log.censored_rows > 0) {
        hash_array(&hash, model->log.pairs, (int64_t)model->log.pair_count, sizeof(PairCount));
        hash_array(&hash, &model->log.censored_rows, 1, sizeof(int64_t));
    }
    if (model->program) {
        hash_array(&hash, model->program->text.data, (int64_t)model->program->text.length, 1);
        json_dump_callback(model->program->parameters, hash_json_text, &hash,
                           JSON_COMPACT | JSON_SORT_KEYS);
    }
    if (model->template_source) {
        json_dump_callback(model->template_source, hash_json_text, &hash,
                           JSON_COMPACT | JSON_SORT_KEYS);
    }
    crypto_generichash_final(&hash, digest, crypto_generichash_BYTES);
}
