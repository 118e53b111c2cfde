/* Progress output on standard error. */
#pragma once

#include "core/mdp.h"

typedef struct {
    bool verbose;     /* a row for every trace entry */
    bool on_terminal; /* one line, rewritten in place */
    bool shown;
    double redraw_time;
} ProgressDisplay;

void progress_show_entry(void *user, const mdp_trace_entry *entry);
void progress_show_line_count(ProgressDisplay *progress, size_t lines);
/* Erases the line, so that output can follow. */
void progress_clear(ProgressDisplay *progress);
