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

/* Starts git somewhere else than on the host, and returns its exit status. */
struct git_runner {
    int (*run)(const void *place, const struct strvec *argv, const struct strvec *variables,
               const int streams[3]);
    const void *place;
};

struct git_cmd {
    const char *dir;
    const char *git_dir;     /* or NULL, to have git search from `dir` */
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
/* Starts git on these streams, for a `cmd` without a runner, and returns its process id. */
int git_start(const struct git_cmd *cmd, const int streams[3]);
/* Runs git as git_run() does, and appends what it prints to `output`. */
int git_capture(const struct git_cmd *cmd, struct buf *output);
/*
 * Runs git in `dir`, and appends what it prints to `output`. `input` may be NULL. With a `git_dir`,
 * git does not search for the repository. Returns -EIO if git fails.
 */
int git_ask(const char *dir, const char *git_dir, const char *const *args, const struct buf *input,
            struct buf *output);
/* git_ask() in one of the host's git directories, given by its path. It is a `git_asker`. */
int git_query(const void *git_dir, const char *const *args, const struct buf *input,
              struct buf *output);
/* Appends, uncopied and in order, the `ids` that the repository lacks: all, if it is NULL or
 * unreadable. */
void git_list_lacking(const char *git_dir, const struct strvec *ids, struct strvec *lacking);
/* Returns the next value in the output of `git check-attr -z`, and moves `at` past it. */
const char *git_next_attribute(const struct buf *output, size_t *at);
/* Whether such a value turns its attribute on. */
bool git_attribute_has_value(const char *value);
