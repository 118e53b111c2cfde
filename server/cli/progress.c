#include "server/cli/progress.h"

#include <stdio.h>

#define ERASE_LINE "\r\033[K"

constexpr double REDRAW_SECONDS = 0.1;

static bool is_redraw_due(ProgressDisplay *progress) {
    if (!progress->on_terminal || mdp_now() - progress->redraw_time < REDRAW_SECONDS) {
        return false;
    }
    progress->shown = true;
    progress->redraw_time = mdp_now();
    return true;
}

void progress_show_entry(void *user, const mdp_trace_entry *entry) {
    ProgressDisplay *progress = user;
    if (progress->verbose) {
        fprintf(stderr,
                "iteration %lld  residual %.3e  error_bound %.3e  value_change %.3e  "
                "policy_changes %lld  seconds %.6f\n",
                (long long)entry->iteration, entry->residual, entry->error_bound,
                entry->value_change, (long long)entry->policy_changes, entry->seconds);
    } else if (is_redraw_due(progress)) {
        fprintf(stderr, ERASE_LINE "iteration %lld  residual %.2e  error bound %.2e  %.1f s",
                (long long)entry->iteration, entry->residual, entry->error_bound, entry->seconds);
    }
}

void progress_show_line_count(ProgressDisplay *progress, size_t lines) {
    if (is_redraw_due(progress)) {
        fprintf(stderr, ERASE_LINE "%zu lines answered", lines);
    }
}

void progress_clear(ProgressDisplay *progress) {
    if (progress->shown) {
        fputs(ERASE_LINE, stderr);
        progress->shown = false;
    }
}
