/*
 * Printing a diff to standard output. A pipe gets the exact bytes. A terminal gets them escaped,
 * in colour, and through the user's pager.
 */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

enum color {
    COLOR_PLAIN,
    COLOR_HEADER,
    COLOR_HUNK,
    COLOR_ADDED,
    COLOR_REMOVED,
    COLOR_CONFLICT,
};

enum color_mode {
    COLORS_AUTO,
    COLORS_ALWAYS, /* a pipe gets what a terminal would, since it is to end on one */
    COLORS_NEVER,
};

void color_set_mode(enum color_mode mode);
/* Whether standard output is a terminal, or was before the pager took its place. */
bool output_is_terminal(void);
/* Whether the output is escaped, and need not be a patch. */
bool output_is_for_people(void);
/* The colour of a line in a patch's hunks. */
enum color color_of_line(const char *line);
/* Writes escaped text, even to a pipe, and starts no pager. */
void color_write(enum color color, const char *bytes, size_t length);

/*
 * Writes a part of a diff. On a terminal, the first call starts the pager: the first of GIT_PAGER,
 * core.pager, PAGER and less, unless that is empty or "cat".
 */
void pager_write(enum color color, const char *bytes, size_t length);
void pager_printf(enum color color, const char *format, ...) PRINTF(2, 3);
/* Waits until the user leaves the pager, if one runs. Logs its failures. */
int pager_finish(void);

/* A value in the user's or the system's git config, for the caller to free; or NULL. */
char *users_git_setting(const char *key);
