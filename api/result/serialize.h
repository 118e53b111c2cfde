/* Writes a result in its stored form, from which single states can be read. */
#pragma once

#include "api/result/result.h"

/* `buffer` must be empty. */
void result_serialize(Buffer *buffer, const Result *result);
