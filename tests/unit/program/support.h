/* Compiles, builds and solves a program in one call. */
#pragma once

#include "core/mdp_program.h"

typedef struct {
    const char *text;
    const mdp_value *parameters;
    /* MDP_FINITE if there is a horizon. Otherwise MDP_TOTAL is implied by a discount of 1. */
    mdp_criterion criterion;
    int32_t horizon;
    double discount; /* 0 stands for 1 */
    mdp_program_representation representation;
} ProgramRequest;

typedef struct {
    mdp_code code;
    mdp_program_error error;
    mdp_program *program;
    mdp_program_model *model;
    const mdp_program_model_info *info;
    mdp_result result; /* with Q values */
} ProgramRun;

/* Stops at the first error. */
ProgramRun build_program(const mdp_context *context, ProgramRequest request);
/* Fails the test on any error. */
ProgramRun solve_program(ProgramRequest request);
void free_program_run(ProgramRun *run);
#define SCOPED_RUN [[gnu::cleanup(free_program_run)]] ProgramRun

#define NUMBER_ITEM(name, value) {MDP_VALUE_NUMBER, .number = (value), .key = (name)}
#define STRING_ITEM(name, value) {MDP_VALUE_STRING, .string = (value), .key = (name)}
#define OBJECT(...)                                                                                \
    (&(mdp_value){MDP_VALUE_OBJECT, sizeof((mdp_value[]){__VA_ARGS__}) / sizeof(mdp_value),        \
                  .items = (mdp_value[]){__VA_ARGS__}})
