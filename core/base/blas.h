/* Keeps OpenBLAS from hanging under an address-space limit. It maps a 128 MiB buffer for each
 * concurrent call, and retries for ever if that fails. Under such a limit, one buffer is mapped at
 * initialization and calls take turns with it. */
#pragma once

/* Returns false with errno set to ENOMEM if the buffer does not fit, or to ENOTSUP if OpenBLAS is
 * not thread-safe. */
[[nodiscard]] bool blas_initialize(void);

/* Returns whether it took the lock, which blas_unlock needs. */
bool blas_lock(void);
void blas_unlock(const bool *is_locked);

/* Required in each block that calls BLAS or LAPACK, directly or through CLP. Must not be nested. */
#define BLAS_SCOPE() [[gnu::cleanup(blas_unlock)]] const bool blas_is_locked = blas_lock()
