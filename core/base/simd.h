/* Compiling a function for more than one instruction set. */
#pragma once

/* The dynamic loader selects the clone before the sanitizers are initialized. */
#if defined(__x86_64__) && !defined(MDP_SANITIZED)
#define VECTOR_CLONES [[gnu::target_clones("avx2", "default")]]
#else
#define VECTOR_CLONES
#endif

typedef double Double4 __attribute__((vector_size(32), aligned(8), may_alias));
