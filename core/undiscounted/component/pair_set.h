/* A shrinking set of a submodel's pairs, in which no pair leads to a node that cannot move on. */
#pragma once

#include "core/undiscounted/component/submodel.h"

typedef struct {
    const Submodel *submodel;
    bool *contains;        /* by pair */
    int32_t *moving_count; /* by node: its pairs in the set, other than pure self-loops */
    int32_t *pending;      /* nodes whose count has reached 0, to be removed from other rows */
    int32_t pending_count;
    /* The nodes that have lost a pair, each once. The caller may pop and unmark them. */
    int32_t *changed;
    int32_t changed_count;
    bool *is_changed; /* by node */
} PairSet;

typedef bool PairPredicate(const Submodel *submodel, int32_t pair);

/* Creates the largest such set of pairs that satisfy `predicate`. */
[[nodiscard]] mdp_code pair_set_create(Arena *arena, const Submodel *submodel,
                                       PairPredicate *predicate, PairSet *set);

/* Removes `pair`, if it is in the set, and every pair that this leaves without a way on. */
void pair_set_remove(PairSet *set, int32_t pair);
