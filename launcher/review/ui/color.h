/* Output of a diff: exact bytes into a pipe, and harmless, coloured, paged ones to a terminal. */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

enum ink {
    INK_PLAIN,
    INK_HEADER,
    INK_HUNK,
    INK_ADDED,
    INK_REMOVED,
};

/* Whether standard output is a terminal, or was before the pager took its place. */
bool ink_on_terminal(void);
/* That of a line in a patch's hunks. */
enum ink ink_of_line(const char *line);
/* Writes as to a terminal, wherever the output goes, but with no pager. */
void ink_show(enum ink ink, const char *bytes, size_t length);
/* On a terminal, the first of these starts the pager. */
void ink_write(enum ink ink, const char *bytes, size_t length);
void ink_print(enum ink ink, const char *format, ...) PRINTF(2, 3);
/* Waits for the pager. Logs its failures. */
int ink_finish(void);
