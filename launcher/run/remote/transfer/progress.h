/* The size and progress of a first upload. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct upload_progress {
    bool is_shown;
    bool redraws; /* one line on a terminal, in place of a line now and then */
    /* Private. */
    const char *what;
    uint64_t total; /* 0 if it is unknown */
    uint64_t done;
    int64_t next_at;
    bool is_drawn;
};

void progress_begin(struct upload_progress *progress, const char *what, uint64_t total);
void progress_add(struct upload_progress *progress, uint64_t bytes);
void progress_end(struct upload_progress *progress);
