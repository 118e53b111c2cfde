/* Calls each template's builder in the core, and names its states and actions. */
#include "api/model/templates/catalogue.h"
#include "core/base/error.h"

constexpr int POLL_INTERVAL = 4096;
constexpr size_t WORK_PER_NAME = 48;

static mdp_code add_string_name(const mdp_context *context, Names *names, const char *text) {
    return names_add(context, names, (Name){text, strlen(text), 0}) == MDP_NONE ? MDP_OUT_OF_MEMORY
                                                                                : MDP_OK;
}

mdp_code build_forest(const mdp_context *context, const TemplateParameters *values, ApiModel *model,
                      mdp_error *error) {
    return mdp_forest_build(context, &values->forest, model->models, error);
}

mdp_code build_random(const mdp_context *context, const TemplateParameters *values, ApiModel *model,
                      mdp_error *error) {
    return mdp_random_build(context, &values->random, model->models, error);
}

/* Frees `cells`, whatever `code` is. */
static mdp_code add_cell_names(const mdp_context *context, mdp_code code, mdp_place *cells,
                               bool with_speeds, ApiModel *model) {
    for (int32_t state = 0; code == MDP_OK && state < model->models[0]->states; state++) {
        const mdp_place *cell = &cells[state];
        ShortString name = short_string_format(with_speeds ? "%d,%d,%d,%d" : "%d,%d", cell->row,
                                               cell->column, cell->row_speed, cell->column_speed);
        bool stop = (state + 1) % POLL_INTERVAL == 0 &&
                    mdp_should_stop(context, POLL_INTERVAL * WORK_PER_NAME);
        code = stop ? MDP_STOPPED : add_string_name(context, &model->states, name.text);
    }
    mdp_free(cells);
    return code;
}

static mdp_code add_action_names(const mdp_context *context, mdp_code code,
                                 const char *const *names, ApiModel *model) {
    for (int32_t action = 0; code == MDP_OK && action < model->models[0]->actions; action++) {
        code = add_string_name(context, &model->actions, names[action]);
    }
    return code;
}

mdp_code build_gridworld(const mdp_context *context, const TemplateParameters *values,
                         ApiModel *model, mdp_error *error) {
    static const char *const DIRECTIONS[] = {"up", "right", "down", "left"};
    mdp_place *cells = nullptr;
    mdp_code code = mdp_gridworld_build(context, &values->gridworld, model->models, &cells, error);
    code = add_cell_names(context, code, cells, false, model);
    return add_action_names(context, code, DIRECTIONS, model);
}

mdp_code build_racetrack(const mdp_context *context, const TemplateParameters *values,
                         ApiModel *model, mdp_error *error) {
    static const char *const ACCELERATIONS[] = {"-1,-1", "-1,0", "-1,1", "0,-1", "0,0",
                                                "0,1",   "1,-1", "1,0",  "1,1"};
    mdp_place *cells = nullptr;
    mdp_code code = mdp_racetrack_build(context, &values->racetrack, model->models, &cells, error);
    code = add_cell_names(context, code, cells, true, model);
    return add_action_names(context, code, ACCELERATIONS, model);
}

static mdp_code add_inventory_names(const mdp_context *context, const mdp_shop *shop,
                                    ApiModel *model) {
    model->states = (Names){.count = model->models[0]->states, .first = -shop->max_backlog};
    if (shop->quantities[shop->actions - 1] == shop->actions - 1) {
        model->actions = (Names){.count = shop->actions};
        return MDP_OK;
    }
    for (int32_t action = 0; action < shop->actions; action++) {
        Name name = {.number = shop->quantities[action]};
        if (names_add(context, &model->actions, name) == MDP_NONE) {
            return MDP_OUT_OF_MEMORY;
        }
    }
    return MDP_OK;
}

mdp_code build_inventory(const mdp_context *context, const TemplateParameters *values,
                         ApiModel *model, mdp_error *error) {
    const mdp_inventory *inventory = &values->inventory;
    if (inventory->periods > 0) {
        size_t count = (size_t)inventory->periods;
        mdp_model **models = mdp_resize(context, model->models, count, sizeof(mdp_model *));
        if (!models) {
            return MDP_OUT_OF_MEMORY;
        }
        model->models = memset(models, 0, count * sizeof(mdp_model *));
        model->model_count = inventory->periods;
        model->has_periods = true;
    }
    model->template = mdp_allocate(context, 1, sizeof *model->template);
    if (!model->template) {
        return MDP_OUT_OF_MEMORY;
    }
    mdp_shop *shop = &model->template->shop;
    RETURN_IF_ERROR(mdp_inventory_build(context, inventory, model->models, shop, error));
    return add_inventory_names(context, shop, model);
}
