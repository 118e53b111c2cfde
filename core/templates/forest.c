/* MDPtoolbox's forest example: a stand ages until it burns or is cut. */
#include "core/templates/model_writer.h"
#include "core/templates/templates.h"

enum { WAIT, CUT };

static void write_forest(const mdp_forest *forest, ModelWriter *writer) {
    int32_t max_age = forest->states - 1;
    writer_add_outcome(writer, 0, 1);
    int32_t cut_row = writer_finish_row(writer);
    for (int32_t age = 0; age <= max_age && writer_should_continue(writer); age++) {
        bool is_oldest = age == max_age;
        writer_add_outcome(writer, 0, forest->fire_probability);
        writer_add_outcome(writer, is_oldest ? age : age + 1, 1 - forest->fire_probability);
        writer_add_pair(writer, age, WAIT, writer_finish_row(writer),
                        is_oldest ? forest->wait_reward : 0);
        writer_add_pair(writer, age, CUT, cut_row, is_oldest ? forest->cut_reward : age > 0);
    }
}

mdp_code mdp_forest_build(const mdp_context *context, const mdp_forest *forest, mdp_model **model,
                          mdp_error *error) {

    double states = forest->states;
    ModelCapacity size = {states, 2, .pairs = 2 * states, .rows = states + 1,
                          .entries = 2 * states + 1};
    ModelWriter writer;
    RETURN_IF_ERROR(writer_open(context, size, &writer, error));
    write_forest(forest, &writer);
    return writer_build_model(&writer, model, error);
}
