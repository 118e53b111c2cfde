/* The racetrack problem of Barto, Bradtke and Singh: actions accelerate a car, and the cost is the
 * number of moves to the finish. The states are those reachable from the starting line. */
#include "core/base/arena.h"
#include "core/base/parallel_range.h"
#include "core/templates/map.h"
#include "core/templates/model_writer.h"

#include <stdlib.h>

enum { ACTION_COUNT = 9, COAST = 4 };
enum { CRASH = -1, FINISH = -2 }; /* successors that are not states */

typedef struct {
    const mdp_racetrack *track;
    int32_t speed_count;           /* along one axis */
    int32_t *state_index;          /* by cell and velocity: state + 1, or 0 if not yet reached */
    mdp_place *places;             /* [states] the starting line comes first */
    int32_t (*next)[ACTION_COUNT]; /* [states] each action's successor without a slip */
    int32_t states, start_count;
    double entries;
} StateSpace;

/* Returns the state of a position and velocity, adding it if it is new. */
static int32_t find_or_add_state(StateSpace *space, mdp_place point) {
    int32_t max_speed = space->track->max_speed;
    size_t slot = (size_t)point.row * (size_t)space->track->map.width + (size_t)point.column;
    slot = slot * (size_t)space->speed_count + (size_t)(point.row_speed + max_speed);
    slot = slot * (size_t)space->speed_count + (size_t)(point.column_speed + max_speed);
    if (space->state_index[slot] == 0) {
        space->places[space->states++] = point;
        space->state_index[slot] = space->states;
    }
    return space->state_index[slot] - 1;
}

static int32_t accelerate_speed(int32_t speed, int32_t change, int32_t max_speed) {
    return abs(speed + change) > max_speed ? speed : speed + change;
}

/* speed * step / steps, with halves rounded away from zero. */
static int32_t interpolate_offset(int32_t speed, int32_t step, int32_t steps) {
    return (2 * speed * step + (speed < 0 ? -steps : steps)) / (2 * steps);
}

/* Traces a move cell by cell, so that the car cannot skip a wall or the finish. */
static int32_t find_successor(StateSpace *space, mdp_place from, int32_t action) {
    mdp_place to = from;
    to.row_speed = accelerate_speed(from.row_speed, action / 3 - 1, space->track->max_speed);
    to.column_speed = accelerate_speed(from.column_speed, action % 3 - 1, space->track->max_speed);
    int32_t rows = abs(to.row_speed);
    int32_t columns = abs(to.column_speed);
    int32_t steps = rows > columns ? rows : columns;
    for (int32_t step = 1; step <= steps; step++) {
        to.row = from.row + interpolate_offset(to.row_speed, step, steps);
        to.column = from.column + interpolate_offset(to.column_speed, step, steps);
        char symbol = map_get_cell(&space->track->map, to.row, to.column);
        if (symbol == '#' || symbol == 'F') {
            return symbol == '#' ? CRASH : FINISH;
        }
    }
    return find_or_add_state(space, to);
}

/* The first action with the same successor, whose row `action` shares. Most are crashes. */
static int32_t find_first_equivalent_action(const int32_t *next, int32_t action) {
    int32_t first = 0;
    while (next[first] != next[action]) {
        first++;
    }
    return first;
}

static mdp_code enumerate_states(const mdp_context *context, StateSpace *space, mdp_error *error) {
    const mdp_map *map = &space->track->map;
    for (int32_t cell = 0; cell < map->height * map->width; cell++) {
        if (map->cells[cell] == 'S') {
            find_or_add_state(space, (mdp_place){cell / map->width, cell % map->width, 0, 0});
        }
    }
    space->start_count = space->states;
    bool can_finish = false;
    for (int32_t state = 0; state < space->states; state++) {
        if (poll_should_stop(context, state, ACTION_COUNT * (size_t)space->speed_count)) {
            return MDP_STOPPED;
        }
        int32_t *next = space->next[state];
        for (int32_t action = 0; action < ACTION_COUNT; action++) {
            next[action] = find_successor(space, space->places[state], action);
            can_finish |= next[action] == FINISH;
        }
        for (int32_t action = 0; action < ACTION_COUNT; action++) {
            if (find_first_equivalent_action(next, action) == action) {
                space->entries += (next[action] == CRASH ? space->start_count : 1) +
                                  (next[COAST] == CRASH ? space->start_count : 1);
            }
        }
    }
    return can_finish ? MDP_OK
                      : error_report(error, MDP_INVALID_ARGUMENT, "map",
                                     "the map needs a path from a start (S) to a finish (F)");
}

static void write_outcomes(const StateSpace *space, int32_t next, double probability,
                           ModelWriter *writer) {
    if (next == CRASH) {
        for (int32_t start = 0; start < space->start_count; start++) {
            writer_add_outcome(writer, start, probability / space->start_count);
        }
    } else if (next == FINISH) {
        writer->data.outcome_done[writer_add_outcome(writer, 0, probability)] = true;
    } else {
        writer_add_outcome(writer, next, probability);
    }
}

/* A crash leads to the lowest states, so writing it first keeps the row sorted. */
static int32_t write_row(const StateSpace *space, int32_t intended, int32_t slipped,
                         ModelWriter *writer) {
    double slip = space->track->slip_probability;
    if (intended == slipped) {
        write_outcomes(space, intended, 1, writer);
    } else if (slipped == CRASH) {
        write_outcomes(space, slipped, slip, writer);
        write_outcomes(space, intended, 1 - slip, writer);
    } else {
        write_outcomes(space, intended, 1 - slip, writer);
        write_outcomes(space, slipped, slip, writer);
    }
    return writer_finish_row(writer);
}

static mdp_code build_model(const mdp_context *context, const StateSpace *space, mdp_model **model,
                            mdp_error *error) {
    double pairs = (double)ACTION_COUNT * space->states;
    ModelCapacity size = {
        space->states,       ACTION_COUNT, pairs, .rows = pairs, .entries = space->entries,
        .outcome_done = true};
    ModelWriter writer;
    RETURN_IF_ERROR(writer_open(context, size, &writer, error));
    writer.data.minimize = true;
    for (int32_t state = 0; state < space->states && writer_should_continue(&writer); state++) {
        const int32_t *next = space->next[state];
        int32_t rows[ACTION_COUNT];
        for (int32_t action = 0; action < ACTION_COUNT; action++) {
            int32_t first = find_first_equivalent_action(next, action);
            rows[action] =
                first < action ? rows[first] : write_row(space, next[action], next[COAST], &writer);
            writer_add_pair(&writer, state, action, rows[action], 1);
        }
    }
    return writer_build_model(&writer, model, error);
}

mdp_code mdp_racetrack_build(const mdp_context *context, const mdp_racetrack *track,
                             mdp_model **model, mdp_place **places, mdp_error *error) {
    error->count = 0;
    *places = nullptr;
    StateSpace space = {.track = track, .speed_count = 2 * track->max_speed + 1};
    size_t velocities = (size_t)space.speed_count * (size_t)space.speed_count;
    const mdp_map *map = &track->map;
    size_t max_states =
        velocities * (size_t)(map_count_cells(map, '.') + map_count_cells(map, 'S'));
    ModelCapacity size = {.states = (double)max_states, .pairs = ACTION_COUNT * (double)max_states};
    RETURN_IF_ERROR(validate_model_capacity(context, size, 1, error));
    SCOPED_ARENA arena = {.context = context};
    size_t cells = (size_t)map->height * (size_t)map->width;
    space.next = arena_allocate(&arena, max_states, sizeof *space.next);
    space.state_index = arena_allocate_zeroed(&arena, cells * velocities, sizeof(int32_t));
    *places = space.places = mdp_allocate(context, max_states, sizeof *space.places);
    mdp_code code = space.places && !arena.failed ? enumerate_states(context, &space, error)
                                                  : MDP_OUT_OF_MEMORY;
    return code == MDP_OK ? build_model(context, &space, model, error) : error_finish(error, code);
}
