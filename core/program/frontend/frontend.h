/* From a program's text to its intermediate representation. */
#pragma once

#include "core/program/ir/ir.h"

/* Fills `ir`, and replaces `*source` with a copy that lives as long as the compilation. */
void compile_program(Compilation *compilation, mdp_program_source *source, Ir *ir);

/* Compiles the program up to its first decision, and then `rule`. The rule's checks are the only
 * effects of `ir`, and decisions[] receives the value of each decision in `action_shape`.
 * `*current_name` is the name of the decision being compiled. */
void compile_rule(Compilation *compilation, const mdp_program_source *source,
                  const mdp_value *action_shape, const mdp_value *rule, Ir *ir, Operand *decisions,
                  const char **current_name);
