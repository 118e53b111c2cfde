/* Tie tests and Q values of the explicit operator. `best_pair` is a greedy pair of `state`. */
#pragma once

#include "core/bellman/operator.h"

bool explicit_is_tied(const TieTest *ties, int32_t state, int32_t best_pair, int32_t pair);

/* Returns the first pair from `first_pair` on that is tied with `best_pair`, at most `best_pair`.
 */
int32_t explicit_find_first_tie(const TieTest *ties, int32_t state, int32_t best_pair,
                                int32_t first_pair);

/* Whether a global test with this `uncertainty` would tie more pairs with those of `policy`.
 * Pairs after the policy's own count only if `includes_later`.
 */
bool explicit_has_ambiguous_ties(const TieTest *ties, const int32_t *policy, double uncertainty,
                                 bool includes_later);

/* These two implement the BellmanMethods of the same names. */
int64_t explicit_break_ties(const TieTest *ties, int32_t *policy);
[[nodiscard]] mdp_code explicit_export_action_values(const TieTest *ties, const int32_t *policy,
                                                     const double *gain, unsigned include,
                                                     mdp_result *result);
