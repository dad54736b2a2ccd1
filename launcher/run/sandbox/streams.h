/*
 * A file on a standard stream can be opened again, as /dev/stdout or through /proc, and emptied or
 * read from its start. So the command never holds one that it could write: it gets a pipe instead,
 * which init serves. An input on a read-only mount (stdin_ro.h) stays as it is.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>

enum {
    STREAM_COUNT = 3
};

/* By the stream's number, and -1 where it has no pipe. */
struct streams {
    int near_ends[STREAM_COUNT];
    int far_ends[STREAM_COUNT];
    bool has_failed; /* some of the input or the output was lost */
};

/* Makes the pipes, or none unless `is_wanted`. */
int streams_open(struct streams *streams, bool is_wanted);
/* For the command's process: takes the pipes as its standard streams. */
void streams_adopt(const struct streams *streams);
/* For init, once that process is forked. */
void streams_begin(struct streams *streams);
/* Fills STREAM_COUNT slots for poll(), and then acts on them. Logs its failures. */
void streams_prepare(const struct streams *streams, struct pollfd *slots);
void streams_serve(struct streams *streams, const struct pollfd *slots);
/* Writes the output that is left, and moves the input back to where the command has stopped. */
void streams_end(struct streams *streams);
