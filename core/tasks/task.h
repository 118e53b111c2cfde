/* The steps that the public tasks share. */
#pragma once

#include "core/solvers/criteria/finite.h"
#include "core/solvers/solver.h"

/* Resolves settings->method for a solve or an evaluation into *name and *method. *method is nullptr
 * for backward induction. */
[[nodiscard]] mdp_code task_select_method(mdp_criterion criterion, const mdp_settings *settings,
                                          bool evaluates, mdp_method *name, const Method **method,
                                          mdp_error *error);

/* Solves `problem` or, given `policy`, evaluates it. `selection` applies to a finite horizon. The
 * caller frees `result`, even on failure. */
[[nodiscard]] mdp_code task_run(const mdp_context *context, const mdp_problem *problem,
                                const mdp_policy *policy, const mdp_settings *settings,
                                PeriodSelection selection, mdp_result *result, mdp_error *error);

/* Ends a public call whose outcome so far is `code`. On success it adds the requested analyses of
 * `policy`, within the time limit counted from `start_time`. On failure it frees `result`. */
[[nodiscard]] mdp_code task_finish(const mdp_context *context, const mdp_problem *problem,
                                   const mdp_policy *policy, const mdp_settings *settings,
                                   double start_time, mdp_code code, mdp_result *result,
                                   mdp_error *error);
