#include "review/merge/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    LEAST_WORTH_SHOWING = 2000,
    WIDTH = 25,
};

struct progress progress_begin(const char *title, uint64_t total)
{
    const char *term = getenv("TERM");
    bool shows =
        total >= LEAST_WORTH_SHOWING && isatty(STDERR_FILENO) && term && strcmp(term, "dumb") != 0;

    return (struct progress){.title = shows ? title : NULL, .total = total, .shown = -1};
}

/* The cursor is left at the start of the line, so that a message overwrites the bar. */
void progress_add(struct progress *progress, uint64_t done)
{
    static const char FULL[WIDTH + 1] = "#########################";

    if (!progress->title)
        return;
    progress->done = MIN(progress->done + done, progress->total);
    int percent = (int)(progress->done * 100 / progress->total);
    if (percent != progress->shown)
        fprintf(stderr, "%s [%-*.*s] %3d%%\r", progress->title, WIDTH, percent * WIDTH / 100, FULL,
                percent);
    progress->shown = percent;
}

void progress_end(struct progress *progress)
{
    if (progress->title && progress->shown >= 0)
        fputs("\033[K", stderr);
    progress->title = NULL;
}
