/* The daemon: starts the components, serves, and drains. */
#pragma once

#include "server/base/settings.h"

/* Serves until SIGTERM or SIGINT. Returns the exit status. */
int daemon_run(const Settings *settings);
