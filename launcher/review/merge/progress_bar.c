#include "review/merge/progress_bar.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MIN_UNITS_FOR_BAR = 2000,
    BAR_WIDTH = 25,
};

struct progress_bar progress_bar_begin(FILE *out, const char *title, uint64_t total)
{
    struct progress_bar bar = {.title = title, .total = total, .shown = -1};
    const char *term = getenv("TERM");

    if (total >= MIN_UNITS_FOR_BAR && out && isatty(fileno(out)) && term &&
        strcmp(term, "dumb") != 0)
        bar.out = out;
    progress_bar_add(&bar, 0);
    return bar;
}

/* The cursor is left at the start of the line, so that a message overwrites the bar. */
void progress_bar_add(struct progress_bar *bar, uint64_t units)
{
    static const char FULL[BAR_WIDTH + 1] = "#########################";

    if (!bar->out)
        return;
    bar->done = MIN(bar->done + units, bar->total);
    int percent = (int)(bar->done * 100 / bar->total);
    if (percent != bar->shown)
        fprintf(bar->out, "%s [%-*.*s] %3d%%\r", bar->title, BAR_WIDTH, percent * BAR_WIDTH / 100,
                FULL, percent);
    bar->shown = percent;
}

void progress_bar_end(struct progress_bar *bar)
{
    if (bar->out && bar->shown >= 0)
        fputs("\033[K", bar->out);
    bar->out = NULL;
}
