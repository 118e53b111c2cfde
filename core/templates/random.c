/* Seeded random models, dense or sparse. */
#include "core/simulation/rng.h"
#include "core/templates/model_writer.h"
#include "core/templates/templates.h"

/* `order` is a permutation of the states. A sparse row takes a partial Fisher-Yates shuffle of it.
 */
static int32_t write_row(ModelWriter *writer, int32_t successors, int32_t *order, Rng *rng) {
    int32_t states = writer->data.states;
    double *weights = writer->data.probability + writer->entries;
    double sum = 0;
    for (int32_t i = 0; i < successors; i++) {
        int32_t chosen = successors < states ? i + rng_next_index(rng, states - i) : i;
        int32_t next = order[chosen];
        order[chosen] = order[i];
        order[i] = next;
        writer_add_outcome(writer, next, 1 - rng_next_uniform(rng));
        sum += weights[i];
    }
    for (int32_t i = 0; i < successors; i++) {
        weights[i] /= sum;
    }
    return writer_finish_row(writer);
}

static void write_model(const mdp_random *random, int32_t successors, ModelWriter *writer) {
    int32_t *order = mdp_allocate(writer->context, (size_t)random->states, sizeof *order);
    if (!order) {
        writer->code = MDP_OUT_OF_MEMORY;
        return;
    }
    for (int32_t state = 0; state < random->states; state++) {
        order[state] = state;
    }
    Rng rng = rng_create((uint64_t)random->seed, 0);
    int32_t pairs = random->states * random->actions;
    for (int32_t pair = 0; pair < pairs && writer_should_continue(writer); pair++) {
        int32_t row = write_row(writer, successors, order, &rng);
        writer_add_pair(writer, pair / random->actions, pair % random->actions, row,
                        2 * rng_next_uniform(&rng) - 1);
    }
    mdp_free(order);
}

mdp_code mdp_random_build(const mdp_context *context, const mdp_random *random, mdp_model **model,
                          mdp_error *error) {
    error->count = 0;
    int32_t successors = random->successors == MDP_NONE ? random->states : random->successors;
    if (successors > random->states) {
        return error_report(error, MDP_INVALID_ARGUMENT, "successors",
                            "there cannot be more successors than states");
    }
    double pairs = (double)random->states * random->actions;
    ModelCapacity size = {random->states, random->actions, pairs, .rows = pairs,
                          .entries = pairs * successors};
    ModelWriter writer;
    RETURN_IF_ERROR(writer_open(context, size, &writer, error));
    write_model(random, successors, &writer);
    return writer_build_model(&writer, model, error);
}
