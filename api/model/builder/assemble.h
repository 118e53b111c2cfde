/* Builds one stage from its form and the fields that all forms share. */
#pragma once

#include "api/model/forms/reader.h"

/* Call after `states` and `actions` have been read. Returns nullptr on error. */
mdp_model *assemble_stage(ModelReader *reader, const ExplicitForm *form);
