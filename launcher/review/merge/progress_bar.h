/* A bar that shows how far a long merge or undo has come. All zeros is one that is never drawn. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Work is counted in units of about what one small file takes. */
struct progress_bar {
    FILE *out; /* NULL if no bar is to be drawn */
    const char *title;
    uint64_t total;
    uint64_t done;
    int shown; /* the percentage on the screen, or -1 */
};

/* The bar is drawn only if `out` is a terminal, and the work is long. */
struct progress_bar progress_bar_begin(FILE *out, const char *title, uint64_t total);
void progress_bar_add(struct progress_bar *bar, uint64_t units);
void progress_bar_end(struct progress_bar *bar);
