/* Loads or generates the API key. */
#pragma once

#include "server/base/settings.h"

/* Leaves `key` empty if none is required. Returns false, after logging the cause, on error. */
[[nodiscard]] bool api_key_load(const Settings *settings, bool on_loopback, Buffer *key);
