// Calls functions from both installed headers, so linking fails unless they have C linkage.
#include <mdp_program.h>
#include <mdp_templates.h>

int main() {
    const mdp_context context{};
    const mdp_forest forest{3, 4, 2, 0.1};
    mdp_model *model = nullptr;
    mdp_error error{};
    const bool is_built = mdp_forest_build(&context, &forest, &model, &error) == MDP_OK;
    const bool has_states = is_built && model->states == forest.states;
    mdp_model_free(model);
    return has_states ? 0 : 1;
}
