#include "tests/unit/solvers/support/structured_model.h"

#include "core/templates/model_writer.h"

#include <math.h>
#include <stdlib.h>

enum { ACTIONS = 3, MAX_ROW_LENGTH = 40, CLUSTER_SIZE = 25 };

typedef struct {
    Rng *rng;
    ModelWriter writer;
    int32_t states;
    int32_t *permutation; /* [states] each state's index in the model */
} StructureWriter;

typedef void RowWriter(StructureWriter *generator, int32_t state, int32_t action);

/* Clamps `next` to the range of states. */
static void add_transition(StructureWriter *generator, int32_t next, double probability) {
    next = next < generator->states ? next : generator->states - 1;
    writer_add_outcome(&generator->writer, generator->permutation[next > 0 ? next : 0],
                       probability);
}

static void add_random_transitions(StructureWriter *generator, int32_t first, int32_t range,
                                   int count, double probability) {
    for (int i = 0; i < count; i++) {
        add_transition(generator, first + rng_next_index(generator->rng, range),
                       probability / count);
    }
}

static void write_chain(StructureWriter *generator, int32_t state, int32_t action) {
    double down = 0.6 - 0.1 * action;
    add_transition(generator, state - 1, down);
    add_transition(generator, state + 1, 1 - down);
}

static void write_grid(StructureWriter *generator, int32_t state, int32_t action) {
    int32_t width = (int32_t)sqrt(generator->states);
    int32_t neighbors[] = {state - width, state % width > 0 ? state - 1 : state,
                           state % width < width - 1 ? state + 1 : state, state + width};
    for (int direction = 0; direction < 4; direction++) {
        add_transition(generator, neighbors[direction], direction == action ? 0.55 : 0.15);
    }
}

static void write_cycle(StructureWriter *generator, int32_t state, int32_t action) {
    add_transition(generator, (state + 1 + 2 * action) % generator->states, 1);
}

static void write_acyclic(StructureWriter *generator, int32_t state, int32_t action) {
    add_random_transitions(generator, state - 8, 8 + action % 2, 3, 1);
}

static void write_sparse(StructureWriter *generator, int32_t state, int32_t action) {
    add_random_transitions(generator, 0, generator->states, 1 + action, action == 0 ? 0.75 : 1);
    if (action == 0) {
        add_transition(generator, state - 1, 0.25);
    }
}

static void write_wide(StructureWriter *generator, int32_t state, int32_t action) {
    add_random_transitions(generator, 0, generator->states, MAX_ROW_LENGTH - 1 - 10 * action, 0.9);
    add_transition(generator, state - 1, 0.1);
}

static void write_clusters(StructureWriter *generator, int32_t state, int32_t action) {
    double leak = 1e-4 * (1 + action);
    add_random_transitions(generator, state - state % CLUSTER_SIZE, CLUSTER_SIZE, 4, 0.8 - leak);
    add_transition(generator, state % CLUSTER_SIZE > 0 ? state - 1 : state, 0.2);
    add_random_transitions(generator, 0, generator->states, 1, leak);
}

static void write_multichain(StructureWriter *generator, int32_t state, int32_t action) {
    int32_t first = state - state % CLUSTER_SIZE;
    bool is_transient = state / CLUSTER_SIZE % 2 == 1;
    add_random_transitions(generator, is_transient ? 0 : first,
                           is_transient ? generator->states : CLUSTER_SIZE, 1 + action, 0.75);
    add_transition(generator, state > first ? state - 1 : state, 0.25);
}

/* An inventory with uniform demand. Pairs share the rows of other states. */
static void write_shared(StructureWriter *generator, int32_t state, int32_t action) {
    (void)action;
    for (int32_t demand = 0; demand < 20; demand++) {
        add_transition(generator, state - demand, 0.05);
    }
}

static const struct {
    const char *name;
    RowWriter *write;
} WRITERS[STRUCTURE_COUNT] = {
    {"chain", write_chain},       {"grid", write_grid},
    {"cycle", write_cycle},       {"acyclic", write_acyclic},
    {"sparse", write_sparse},     {"wide", write_wide},
    {"clusters", write_clusters}, {"multichain", write_multichain},
    {"shared", write_shared},
};

static void write_state(StructureWriter *generator, ModelStructure structure, int32_t state,
                        bool integer_costs) {
    bool shares = structure == STRUCTURE_SHARED;
    for (int32_t action = 0; action < ACTIONS; action++) {
        int32_t row = state + 15 * action < generator->states ? state + 15 * action : state;
        if (!shares || action == 0) {
            WRITERS[structure].write(generator, state, action);
            row = writer_finish_row(&generator->writer);
        }
        double cost = 1 + 2 * rng_next_uniform(generator->rng);
        writer_add_pair(&generator->writer, generator->permutation[state], action, row,
                        integer_costs ? -floor(cost) : -cost);
    }
}

mdp_model *structured_model_generate(Rng *rng, ModelStructure structure, int32_t states,
                                     bool ends) {
    static const mdp_context CONTEXT = {0};
    StructureWriter generator = {rng, .states = states,
                                 .permutation = calloc((size_t)states, sizeof(int32_t))};
    double pairs = (double)ACTIONS * states;
    ModelCapacity size = {states, ACTIONS, pairs, pairs, MAX_ROW_LENGTH * pairs, .terminal = true};
    mdp_error error;
    REQUIRE(generator.permutation &&
                writer_open(&CONTEXT, size, &generator.writer, &error) == MDP_OK,
            "out of memory");
    bool shuffled = sample_bernoulli(rng, 0.5);
    bool integer_costs = sample_bernoulli(rng, 0.3);
    describe_case("%s of %d states%s%s%s", WRITERS[structure].name, states, ends ? ", ending" : "",
                  shuffled ? ", shuffled" : "", integer_costs ? ", integer costs" : "");
    for (int32_t state = 0; state < states; state++) {
        int32_t other = shuffled ? rng_next_index(rng, state + 1) : state;
        generator.permutation[state] = generator.permutation[other];
        generator.permutation[other] = state;
    }
    bool clustered = structure == STRUCTURE_CLUSTERS || structure == STRUCTURE_MULTICHAIN;
    for (int32_t state = 0; state < states; state++) {
        write_state(&generator, structure, state, integer_costs);
        generator.writer.data.terminal[generator.permutation[state]] =
            ends && (clustered ? state % CLUSTER_SIZE : state) == 0;
    }
    free(generator.permutation);
    mdp_model *model = nullptr;
    REQUIRE(writer_build_model(&generator.writer, &model, &error) == MDP_OK,
            "the builder rejected the model");
    return model;
}
