/* Encodes a result as one JSON object. */
#pragma once

#include "api/result/result.h"

void encode_json(Buffer *buffer, const Result *result);
