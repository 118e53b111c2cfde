/* A reference-counted, immutable model that requests share. */
#pragma once

#include "api/base/request.h"

ApiModel *api_model_retain(ApiModel *model);
void api_model_release(ApiModel *model);
/* Hashes the built model, so the digest is independent of the request's formatting. */
void api_model_compute_digest(const ApiModel *model, unsigned char digest[32]);
