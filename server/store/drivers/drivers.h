/* The database drivers that store_open accepts. */
#pragma once

#include "server/store/store.h"

extern const StoreDriver SQLITE_DRIVER, POSTGRES_DRIVER;
