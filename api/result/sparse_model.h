/* Exports models in the sparse-pairs form. */
#pragma once

#include "api/model/model.h"
#include "api/result/result.h"

/* Adds the fields that read back as the same model. */
void result_add_sparse_model(Result *result, const ApiModel *model);
/* Adds a policy's P and R, such that value = R + discount * P value. */
void result_add_policy_chain(Result *result, const mdp_model *chain, int index_base);
