/* Samples a program's transitions by running it, so that each pays the amounts of its own draws. */
#pragma once

#include "core/bellman/sampler.h"
#include "core/program/program.h"

/* A transition's `choice` is a pair of the period's model. */
typedef struct {
    TransitionSampler base;
    const mdp_context *context;
    const mdp_program_model *model;
    int32_t period;
    _Atomic mdp_code *code; /* set if an allocation fails, after which episodes just end */
} ProgramSampler;

ProgramSampler program_sampler_create(const mdp_context *context, const mdp_program_model *model,
                                      int32_t period, _Atomic mdp_code *code);
