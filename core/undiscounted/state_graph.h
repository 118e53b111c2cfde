/* The graph of a model's states, and a form of the model in which that graph is small. */
#pragma once

#include "core/graph/components.h"

/* The strongly connected components of the states under all pairs. */
[[nodiscard]] mdp_code find_state_components(Arena *arena, const mdp_model *model,
                                             Components *components);

/* Whether so many pairs share rows that a copy of each pair's row would be much larger. */
bool should_split_transitions(const mdp_model *model);

/* Creates a model in which each transition takes two steps: a pair leads to a new state for its
 * row, whose only pair has that row and no reward. States and pairs keep their indices. Totals and
 * biases are unchanged, and gains are halved. The result has no `action` array. */
[[nodiscard]] mdp_code split_transitions(Arena *arena, const mdp_model *model, mdp_model *split);
