/*
 * Keeps the command from the files on gym's standard streams. Such a file can be opened again, as
 * /dev/stdout or through /proc, and emptied or read from its start. So the command gets an input
 * file on a read-only mount where that is possible, and otherwise a pipe, which init serves.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>

enum {
    STREAM_COUNT = 3
};

/* By the stream's number, and -1 where it has no pipe. */
struct streams {
    int init_ends[STREAM_COUNT];
    int command_ends[STREAM_COUNT];
    bool has_failed; /* some of the input or the output was lost */
};

/* Makes the pipes, or none unless `is_wanted`. */
int streams_open(struct streams *streams, bool is_wanted);
/* For the command's process: takes the pipes as its standard streams. */
void streams_adopt(const struct streams *streams);
/* For init, once the command's process is forked. */
void streams_begin(struct streams *streams);
/* Fills STREAM_COUNT slots for poll(). */
void streams_prepare(const struct streams *streams, struct pollfd *slots);
/* Passes on what poll() has found. Logs its failures. */
void streams_serve(struct streams *streams, const struct pollfd *slots);
/* Writes the output that is left, and moves the input back to where the command has stopped. */
void streams_end(struct streams *streams);

/* The path of standard input, if that is a named file opened only for reading; else NULL. */
char *stdin_locate(void);
/*
 * Swaps such an input for the same file on a read-only mount, while the host's root is still there.
 * Returns the original, or -1 if there is nothing to protect.
 */
int stdin_protect(void);
/* Like stdin_protect(), where the file is already mounted read-only at `place`. */
int stdin_protect_with(const char *place);
/* Moves the original input as far as the command has read, for whoever reads it next. */
void stdin_catch_up(int original);
