/* Pearce's variant of Tarjan's algorithm, with an explicit stack: a chain may be millions of states
 * deep. */
#include "core/graph/components.h"

#include "core/base/error.h"
#include "core/base/parallel_range.h"

/* A finished state's mark is above every open one's, so taking a minimum ignores it. */
enum { UNSEEN = 0, FINISHED = INT32_MAX };

typedef struct {
    int32_t state;
    int32_t entry, end;    /* the range of unvisited successors */
    int32_t low;           /* the least mark of an open state that it reaches */
    int32_t first_waiting; /* the length of `waiting` when it was entered */
    bool has_exit;         /* whether it, or an open descendant, reaches a finished component */
} Frame;

typedef struct {
    CsrView matrix;
    Components result;
    int32_t *mark; /* UNSEEN, FINISHED, or an open state's preorder number, from 1 */
    int32_t seen_count;
    int32_t *waiting; /* the open states that the search has left, in postorder */
    int32_t waiting_count;
} Search;

static inline Frame enter_state(Search *search, int32_t state) {
    const int32_t *start = search->matrix.rows->start + csr_view_get_row(&search->matrix, state);
    search->mark[state] = ++search->seen_count;
    return (Frame){state, start[0], start[1], search->seen_count, search->waiting_count, false};
}

/* Returns whether the state was the root of a component, which is then complete. */
static inline bool leave_state(Search *search, const Frame *frame) {
    Components *result = &search->result;
    search->waiting[search->waiting_count++] = frame->state;
    if (frame->low != search->mark[frame->state]) {
        return false;
    }
    int32_t end = result->start[result->count];
    for (int32_t i = frame->first_waiting; i < search->waiting_count; i++) {
        int32_t state = search->waiting[i];
        search->mark[state] = FINISHED;
        result->component_of[state] = result->count;
        result->states[end++] = state;
    }
    search->waiting_count = frame->first_waiting;
    result->is_closed[result->count] = !frame->has_exit;
    result->start[++result->count] = end;
    return true;
}

static inline mdp_code search_from_root(const mdp_context *context, Search *search, Frame *stack,
                                        int32_t root) {
    const int32_t *next = search->matrix.rows->next;
    int32_t depth = 0;
    Frame frame = enter_state(search, root);
    for (;;) {
        while (frame.entry < frame.end) {
            int32_t successor = next[frame.entry++];
            int32_t mark = search->mark[successor];
            if (mark != UNSEEN) {
                frame.low = mark < frame.low ? mark : frame.low;
                frame.has_exit |= mark == FINISHED;
                continue;
            }
            stack[depth++] = frame;
            frame = enter_state(search, successor);
            RETURN_IF_ERROR(poll_cancellation(context, search->seen_count, 8));
        }
        Frame child = frame;
        bool is_root = leave_state(search, &child);
        if (depth == 0) {
            return MDP_OK;
        }
        frame = stack[--depth];
        frame.low = child.low < frame.low ? child.low : frame.low;
        frame.has_exit |= child.has_exit || is_root;
    }
}

mdp_code components_find(Arena *arena, const CsrView *matrix, Components *components) {
    SCOPED_ARENA scratch = {.context = arena->context};
    size_t size = (size_t)matrix->size;
    Search search = {*matrix, .result.start = ARENA_ARRAY(arena, int32_t, size + 1)};
    search.result.states = ARENA_ARRAY(arena, int32_t, size);
    search.result.component_of = ARENA_ARRAY(arena, int32_t, size);
    search.result.is_closed = ARENA_ARRAY(arena, bool, size);
    search.mark = ARENA_ZEROS(&scratch, int32_t, size);
    search.waiting = ARENA_ARRAY(&scratch, int32_t, size);
    Frame *stack = ARENA_ARRAY(&scratch, Frame, size);
    *components = (Components){};
    RETURN_IF_ERROR(scratch.failed ? MDP_OUT_OF_MEMORY : arena_get_status(arena));
    search.result.start[0] = 0;
    for (int32_t state = 0; state < matrix->size; state++) {
        if (search.mark[state] == UNSEEN) {
            RETURN_IF_ERROR(search_from_root(arena->context, &search, stack, state));
        }
    }
    *components = search.result;
    return MDP_OK;
}
