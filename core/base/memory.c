/* The budgeted allocator. Each block records its budget, so freeing needs no context. */
#include "core/mdp.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef struct {
    mdp_budget *budget;
    size_t bytes;
} Header;

static_assert(sizeof(Header) % alignof(max_align_t) == 0, "blocks must stay aligned");

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

static bool reserve_bytes(mdp_budget *budget, size_t bytes) {
    return !budget || bytes == 0 || budget->reserve(budget, bytes);
}

static void release_bytes(mdp_budget *budget, size_t bytes) {
    if (budget && bytes > 0) {
        budget->release(budget, bytes);
    }
}

/* Page faults on new 4 KB pages cost more than a pass of arithmetic over them. */
static void request_huge_pages(Header *header) {
    if (header->bytes >= HUGE_PAGE_BYTES) {
        size_t offset = (uintptr_t)header % PAGE_BYTES;
        (void)madvise((char *)header - offset, header->bytes + offset, MADV_HUGEPAGE);
    }
}

void *mdp_resize(const mdp_context *context, void *block, size_t count, size_t size) {
    if (size != 0 && count > (PTRDIFF_MAX - sizeof(Header)) / size) {
        return nullptr;
    }
    Header *old = block ? (Header *)block - 1 : nullptr;
    Header before = old ? *old : (Header){context->budget, 0};
    size_t bytes = count * size + sizeof(Header);
    size_t growth = bytes > before.bytes ? bytes - before.bytes : 0;
    if (!reserve_bytes(before.budget, growth)) {
        return nullptr;
    }
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): the header keeps it above 0. */
    Header *header = realloc(old, bytes);
    if (!header) {
        release_bytes(before.budget, growth);
        return nullptr;
    }
    release_bytes(before.budget, before.bytes + growth - bytes);
    *header = (Header){before.budget, bytes};
    request_huge_pages(header);
    return header + 1;
}

void *mdp_allocate(const mdp_context *context, size_t count, size_t size) {
    return mdp_resize(context, nullptr, count, size);
}

void mdp_free(void *block) {
    if (block) {
        Header *header = (Header *)block - 1;
        release_bytes(header->budget, header->bytes);
        free(header);
    }
}
