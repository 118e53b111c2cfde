/* The resources available to this process under its cgroups and resource limits. */
#pragma once

#include <stddef.h>

enum { POOL_STACK_BYTES = 8 << 20 };

size_t system_get_core_count(void);
/* Returns the bytes that can be allocated once `stack_count` more pool threads have started. */
size_t system_get_memory_limit(size_t stack_count);
/* Raises the soft limit on open files to the hard limit, and returns the result. */
size_t system_raise_file_limit(void);
size_t system_get_resident_memory(void);

/* Tunes malloc and thread stacks. Call once, at the start of main. */
void system_initialize(void);
