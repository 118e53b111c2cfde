/* Reports the errors of mdp_model_build with names, locations and suggested fixes. */
#pragma once

#include "api/model/forms/reader.h"

void report_build_errors(const ModelReader *reader, const ExplicitForm *form,
                         const mdp_error *error);
