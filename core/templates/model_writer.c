#include "core/templates/model_writer.h"

#include "core/base/tuning.h"

#include <math.h>
#include <string.h>

mdp_code validate_model_capacity(const mdp_context *context, ModelCapacity size, int32_t copies,
                                 mdp_error *error) {
    if (fmax(fmax(size.states, size.pairs), fmax(size.rows, size.entries)) >= INT32_MAX - 1) {
        return error_report(error, MDP_TOO_LARGE, nullptr,
                            "the model would have over 2^31 states, pairs or transitions");
    }
    double bytes = copies * (4 * size.states + 16 * size.pairs + 12 * size.entries);
    if (bytes < MIN_PROBED_BYTES) {
        return MDP_OK;
    }
    /* The probe's pages are never touched, so it takes constant time. */
    void *probe = mdp_allocate(context, (size_t)(bytes / copies), (size_t)copies);
    mdp_code code = probe ? MDP_OK : MDP_OUT_OF_MEMORY;
    mdp_free(probe);
    return error_finish(error, code);
}

static void *allocate_array(ModelWriter *writer, double count, size_t size) {
    void *array = mdp_allocate(writer->context, (size_t)count, size);
    writer->code = array ? writer->code : MDP_OUT_OF_MEMORY;
    return array;
}

static void *allocate_zeros(ModelWriter *writer, bool is_requested, double count, size_t size) {
    void *array = is_requested ? allocate_array(writer, count, size) : nullptr;
    return array ? memset(array, 0, (size_t)count * size) : nullptr;
}

mdp_code writer_open(const mdp_context *context, ModelCapacity size, ModelWriter *writer,
                     mdp_error *error) {
    *writer = (ModelWriter){.context = context};
    error->count = 0;
    RETURN_IF_ERROR(validate_model_capacity(context, size, 1, error));
    mdp_model_data *data = &writer->data;
    *data = (mdp_model_data){
        .states = (int32_t)size.states,
        .actions = (int32_t)size.actions,
        .pair_state = allocate_array(writer, size.pairs, sizeof(int32_t)),
        .pair_action = allocate_array(writer, size.pairs, sizeof(int32_t)),
        .pair_row = allocate_array(writer, size.pairs, sizeof(int32_t)),
        .reward = allocate_array(writer, size.pairs, sizeof(double)),
        .row_start = allocate_array(writer, size.rows + 1, sizeof(int32_t)),
        .next = allocate_array(writer, size.entries, sizeof(int32_t)),
        .probability = allocate_array(writer, size.entries, sizeof(double)),
        .terminal = allocate_zeros(writer, size.terminal, size.states, sizeof(bool)),
        .terminal_value = allocate_zeros(writer, size.terminal_value, size.states, sizeof(double)),
        .outcome_reward = allocate_zeros(writer, size.outcome_reward, size.entries, sizeof(double)),
        .outcome_done = allocate_zeros(writer, size.outcome_done, size.entries, sizeof(bool)),
    };
    if (writer->code != MDP_OK) {
        mdp_model_data_free(data);
        return error_finish(error, writer->code);
    }
    data->row_start[0] = 0;
    return MDP_OK;
}

bool writer_should_continue(ModelWriter *writer) {
    int64_t work = (int64_t)writer->data.pairs + writer->entries - writer->reported_work;
    if (writer->code == MDP_OK && work >= WRITER_POLL_INTERVAL) {
        writer->code = mdp_should_stop(writer->context, (size_t)work) ? MDP_STOPPED : MDP_OK;
        writer->reported_work += work;
    }
    return writer->code == MDP_OK;
}

mdp_code writer_build_model(ModelWriter *writer, mdp_model **model, mdp_error *error) {
    if (writer->code != MDP_OK) {
        mdp_model_data_free(&writer->data);
        return error_finish(error, writer->code);
    }
    return mdp_model_build(writer->context, &writer->data, model, error);
}
