#include "core/model/model.h"

void mdp_model_data_free(mdp_model_data *data) {
    mdp_free(data->pair_state);
    mdp_free(data->pair_action);
    mdp_free(data->pair_row);
    mdp_free(data->reward);
    mdp_free(data->available);
    mdp_free(data->done);
    mdp_free(data->row_start);
    mdp_free(data->next);
    mdp_free(data->probability);
    mdp_free(data->outcome_reward);
    mdp_free(data->outcome_done);
    mdp_free(data->terminal);
    mdp_free(data->terminal_value);
    *data = (mdp_model_data){};
}

static void free_rows(mdp_rows *rows) {
    mdp_free(rows->start);
    mdp_free(rows->next);
    mdp_free(rows->probability);
}

void mdp_model_free(mdp_model *model) {
    if (!model) {
        return;
    }
    mdp_free(model->first_pair);
    mdp_free(model->action);
    mdp_free(model->reward);
    mdp_free(model->row);
    free_rows(&model->rows);
    mdp_free(model->terminal_value);
    free_rows(&model->outcomes);
    mdp_free(model->outcome_reward);
    mdp_free(model);
}

mdp_model *model_allocate(const mdp_context *context, mdp_model header, size_t pair_count,
                          size_t nonzero_count) {
    mdp_model *model =
        nonzero_count <= INT32_MAX ? mdp_allocate(context, 1, sizeof *model) : nullptr;
    if (!model) {
        return nullptr;
    }
    *model = header;
    model->first_pair = mdp_allocate(context, (size_t)header.size + 1, sizeof(int32_t));
    model->action = mdp_allocate(context, pair_count, sizeof(int32_t));
    model->reward = mdp_allocate(context, pair_count, sizeof(double));
    model->row = mdp_allocate(context, pair_count, sizeof(int32_t));
    model->rows.start = mdp_allocate(context, (size_t)header.size + 1, sizeof(int32_t));
    model->rows.next = mdp_allocate(context, nonzero_count, sizeof(int32_t));
    model->rows.probability = mdp_allocate(context, nonzero_count, sizeof(double));
    if (!model->first_pair || !model->action || !model->reward || !model->row ||
        !model->rows.start || !model->rows.next || !model->rows.probability) {
        mdp_model_free(model);
        return nullptr;
    }
    model->first_pair[0] = model->rows.start[0] = 0;
    return model;
}

int32_t mdp_model_pair(const mdp_model *model, int32_t state, int32_t action) {
    if (state < 0 || state >= model->size) {
        return MDP_NONE;
    }
    int32_t low = model->first_pair[state];
    int32_t high = model->first_pair[state + 1] - 1;
    if (action >= 0 && action <= high - low && model->action[low + action] == action) {
        return low + action;
    }
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (model->action[middle] < action) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return model->action[low] == action ? low : MDP_NONE;
}
