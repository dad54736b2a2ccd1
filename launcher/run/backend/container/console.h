/*
 * Connects the user's terminal, on standard input and output, to a container's. While the job is in
 * the foreground the user's is raw, so keys such as Ctrl-C get their meaning inside.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

enum {
    CONSOLE_SLOTS = 2
};

struct console {
    int master;     /* the container's terminal, or -1 */
    bool suspended; /* the job is suspended, so the user's terminal is the shell's */
    bool is_raw;
    struct termios modes; /* of the user's terminal, before it was made raw */
    char typed[4096];     /* what the container has not taken yet */
    size_t typed_length;
};

/* Says what to poll() for, and returns for how long at most. */
int console_prepare(struct console *console, struct pollfd slots[CONSOLE_SLOTS]);
void console_serve(struct console *console, const struct pollfd slots[CONSOLE_SLOTS]);
void console_resize(const struct console *console);
/* Shows what the container has written so far, and gives the user's terminal its modes back. */
void console_release(struct console *console);
