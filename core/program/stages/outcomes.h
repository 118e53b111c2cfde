/* A draw's stage as a table, with a row for each distinct key: a tuple of the values it reads. */
#pragma once

#include "core/program/interpreter/pass.h"
#include "core/program/stages/plan.h"

typedef struct {
    int32_t output; /* the tuple of new live values, in `outputs` */
    int32_t offset; /* added to the next state's code */
    double probability;
} Outcome;

typedef struct {
    const Plan *plan;
    const Stage *stage;
    const TupleSet *keys; /* borrowed while the table is made */
    int32_t period;
    double *sizes;              /* [keys] while the table is made: estimated outcome counts */
    IndexArray start;           /* [keys + 1] in `outcomes` */
    ARRAY_OF(Outcome) outcomes; /* those that go on */
    /* [keys][quantity_count + 1] the expected amounts, then the probability of terminating */
    NumberArray expectations;
    TupleSet outputs;
} OutcomeTable;

/* The caller frees `table`, even on failure. A failure's `state` is the index of a key. */
[[nodiscard]] mdp_code outcome_table_create(const mdp_context *context, const Plan *plan,
                                            const Stage *stage, const TupleSet *keys,
                                            int32_t period, OutcomeTable *table, Failure *failure);
void outcome_table_free(OutcomeTable *table);
