/* A grid with slippery moves. Goals and hazards are terminal, and a cliff leads to the start. */
#include "core/templates/map.h"
#include "core/templates/model_writer.h"

enum { DIRECTION_COUNT = 4, OUTCOMES_PER_PAIR = 3 };

static const int32_t ROW_STEP[DIRECTION_COUNT] = {-1, 0, 1, 0};
static const int32_t COLUMN_STEP[DIRECTION_COUNT] = {0, 1, 0, -1};

typedef struct {
    const mdp_gridworld *world;
    mdp_place *places;   /* [states] */
    int32_t *cell_state; /* [cells] not set for walls and cliffs */
    int32_t states, start;
} Grid;

static void assign_state_indices(Grid *grid) {
    const mdp_map *map = &grid->world->map;
    for (int32_t cell = 0, state = 0; cell < map->height * map->width; cell++) {
        grid->start = map->cells[cell] == 'S' ? state : grid->start;
        if (map->cells[cell] != '#' && map->cells[cell] != 'C') {
            grid->places[state] = (mdp_place){cell / map->width, cell % map->width, 0, 0};
            grid->cell_state[cell] = state++;
        }
    }
}

static void write_move(const Grid *grid, int32_t state, int32_t direction, double probability,
                       ModelWriter *writer) {
    const mdp_map *map = &grid->world->map;
    int32_t row = grid->places[state].row + ROW_STEP[direction];
    int32_t column = grid->places[state].column + COLUMN_STEP[direction];
    char symbol = map_get_cell(map, row, column);
    if (symbol == 'C') {
        int32_t entry = writer_add_outcome(writer, grid->start, probability);
        writer->data.outcome_reward[entry] = grid->world->hazard_reward - grid->world->step_reward;
    } else {
        int32_t next = symbol == '#' ? state : grid->cell_state[row * map->width + column];
        writer_add_outcome(writer, next, probability);
    }
}

static void write_state(const Grid *grid, int32_t state, ModelWriter *writer) {
    const mdp_gridworld *world = grid->world;
    char symbol = map_get_cell(&world->map, grid->places[state].row, grid->places[state].column);
    if (symbol == 'G' || symbol == 'H') {
        writer->data.terminal[state] = true;
        writer->data.terminal_value[state] =
            symbol == 'G' ? world->goal_reward : world->hazard_reward;
        return;
    }
    double slip = world->slip_probability;
    for (int32_t direction = 0; direction < DIRECTION_COUNT; direction++) {
        write_move(grid, state, direction, 1 - slip, writer);
        write_move(grid, state, (direction + 1) % DIRECTION_COUNT, slip / 2, writer);
        write_move(grid, state, (direction + 3) % DIRECTION_COUNT, slip / 2, writer);
        writer_add_pair(writer, state, direction, writer_finish_row(writer), world->step_reward);
    }
}

static mdp_code build_grid(const mdp_context *context, Grid *grid, bool has_cliffs,
                           mdp_model **model, mdp_error *error) {
    double pairs = (double)DIRECTION_COUNT * grid->states;
    ModelCapacity size = {grid->states,
                          DIRECTION_COUNT,
                          pairs,
                          .rows = pairs,
                          .entries = OUTCOMES_PER_PAIR * pairs,
                          .terminal = true,
                          .terminal_value = true,
                          .outcome_reward = has_cliffs};
    ModelWriter writer;
    RETURN_IF_ERROR(writer_open(context, size, &writer, error));
    assign_state_indices(grid);
    for (int32_t state = 0; state < grid->states && writer_should_continue(&writer); state++) {
        write_state(grid, state, &writer);
    }
    return writer_build_model(&writer, model, error);
}

mdp_code mdp_gridworld_build(const mdp_context *context, const mdp_gridworld *world,
                             mdp_model **model, mdp_place **places, mdp_error *error) {
    error->count = 0;
    *places = nullptr;
    const mdp_map *map = &world->map;
    int32_t cells = map->height * map->width;
    int32_t cliffs = map_count_cells(map, 'C');
    Grid grid = {.world = world, .states = cells - cliffs - map_count_cells(map, '#')};
    if (cliffs > 0 && map_count_cells(map, 'S') != 1) {
        return error_report(error, MDP_INVALID_ARGUMENT, "map",
                            "a cliff (C) leads back to the start, so the map needs exactly one S");
    }
    if (grid.states == 0) {
        return error_report(error, MDP_INVALID_ARGUMENT, "map", "the map contains only walls");
    }
    *places = grid.places = mdp_allocate(context, (size_t)grid.states, sizeof *grid.places);
    grid.cell_state = mdp_allocate(context, (size_t)cells, sizeof *grid.cell_state);
    mdp_code code = grid.places && grid.cell_state
                        ? build_grid(context, &grid, cliffs > 0, model, error)
                        : MDP_OUT_OF_MEMORY;
    mdp_free(grid.cell_state);
    return error_finish(error, code);
}
