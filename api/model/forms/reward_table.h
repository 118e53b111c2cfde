/* Joins the `rewards` table to the transitions. */
#pragma once

#include "api/model/forms/reader.h"

/* Sets the reward of each row of `transitions`, whose names must be mapped; 0 where `rewards` has
 * no matching row. Call after read_terminal_states. */
bool join_reward_table(ModelReader *reader, Table *transitions, Table *rewards);
