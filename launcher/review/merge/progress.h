/* A progress bar on standard error, if that is a terminal and the work is long. */
#pragma once

#include "lib/cleanup.h"

#include <stdint.h>

struct progress {
    const char *title; /* NULL if there is no terminal */
    uint64_t total;
    uint64_t done;
    int shown; /* the percentage on the screen, or -1 */
};

/* `total` is in units of about the work that one small file takes. */
struct progress progress_begin(const char *title, uint64_t total);
void progress_add(struct progress *progress, uint64_t done);
/* Wipes the bar. */
void progress_end(struct progress *progress);
