/* The periods of a program as staged models, which share one table of pairs. */
#pragma once

#include "core/model/model.h"
#include "core/program/staged/staged_rows.h"

typedef struct {
    PairTable pairs; /* owns the models' arrays; its `element` holds the rows */
    Arena arena;
    int32_t period_count;
    StagedRows *rows;    /* [period_count] */
    StagedModel *models; /* [period_count] */
} StagedPeriods;

/* Whether staged models could represent the program under `criterion`. They have no hidden state,
 * no uniformization, and the same pairs in every period. */
bool can_stage_program(const ActionSpace *actions, const Plan *plan, mdp_criterion criterion);
/* Whether `rows`, which are measured, can be used for these pairs, and if so whether they are
 * better than `period_count` explicit models. */
bool can_stage_rows(const StagedRows *rows, const PairTable *pairs);
bool should_stage_rows(const StagedRows *rows, const PairTable *pairs, mdp_criterion criterion,
                       int32_t period_count);

/* Takes over `pairs` and the measured `first_rows`. The caller frees `staged`, even on failure;
 * `staged->pairs.period` is then the period that failed. */
[[nodiscard]] mdp_code staged_periods_create(PairTable *pairs, StagedRows *first_rows,
                                             int32_t period_count, StagedPeriods *staged,
                                             Failure *failure);
void staged_periods_free(StagedPeriods *staged);
