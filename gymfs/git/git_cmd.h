/*
 * Runs the host's git without a terminal. git is only ever pointed at the project's own
 * repositories or at files that gym has made, never at a session's .git, whose config could make it
 * run anything. A command that reads a session's objects needs a `runner` that confines it.
 */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <stdbool.h>

/* These options, before a command, keep git from loading a big file into memory to hash it. */
#define GIT_STREAM_BIG_FILES "-c", "core.bigFileThreshold=8m"
/* The command that takes ids, one a line, and prints what git_split_blobs() reads. */
#define GIT_PRINT_BLOBS "cat-file", "--batch=%(objectsize)"

/* Starts git somewhere else than on the host, and returns its exit status. */
struct git_runner {
    int (*run)(const void *place, const struct strvec *argv, const struct strvec *variables,
               const int streams[3]);
    const void *place;
};

struct git_cmd {
    const char *dir;
    const char *const *args; /* what follows "git", up to a NULL */
    const struct buf *input; /* or NULL */
    const int *input_fd;     /* in place of `input`: a file, read from its offset on */
    struct buf *errors;      /* gets what git says on standard error; if NULL, that is dropped */
    /* No repository, config or attributes: the output depends on the arguments alone. */
    bool pristine;
    bool without_index;       /* for a command that would read all of it, to no purpose */
    const char *index;        /* a file in place of the repository's, or NULL */
    const char *objects;      /* a directory in place of the repository's, or NULL */
    struct git_runner runner; /* all zeros for the host */
};

/* Returns git's exit status. If the host's git is killed, that is an I/O error (io_error.h). */
int git_run(const struct git_cmd *cmd, int output_fd);
/* Runs git as git_run() does, and appends what it prints to `output`. */
int git_capture(const struct git_cmd *cmd, struct buf *output);
/*
 * Runs git in one of the host's git directories, and appends what it prints to `output`. `input`
 * may be NULL. Returns -EIO if git fails.
 */
int git_query(const char *git_dir, const char *const *args, const struct buf *input,
              struct buf *output);
/* Asks the repository at `git_dir` for objects, one id a line, and sets `known[N]` for line N. */
int git_has_objects(const char *git_dir, const struct buf *ids, bool *known, size_t count);
/* Fills `blobs[N]` with the object that line N asked for. One that is missing stays empty. */
int git_split_blobs(const struct buf *answer, struct buf *blobs, size_t count);
