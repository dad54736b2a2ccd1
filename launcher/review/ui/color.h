/* Output of a diff: exact bytes into a pipe, and harmless, coloured, paged ones to a terminal. */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

enum color {
    COLOR_PLAIN,
    COLOR_HEADER,
    COLOR_HUNK,
    COLOR_ADDED,
    COLOR_REMOVED,
};

/* Whether standard output is a terminal, or was before the pager took its place. */
bool color_on_terminal(void);
/* That of a line in a patch's hunks. */
enum color color_of_line(const char *line);
/* Writes as to a terminal, wherever the output goes, but with no pager. */
void color_show(enum color color, const char *bytes, size_t length);
/* On a terminal, the first of these starts the pager. */
void color_write(enum color color, const char *bytes, size_t length);
void color_print(enum color color, const char *format, ...) PRINTF(2, 3);
/* Waits for the pager. Logs its failures. */
int color_finish(void);
