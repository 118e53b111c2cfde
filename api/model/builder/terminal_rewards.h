/* Rejects a reward that the model would ignore because its state is terminal. */
#pragma once

#include "api/model/forms/reader.h"

/* Call when reader->data is complete. */
bool check_terminal_rewards(const ModelReader *reader, const ExplicitForm *form);
