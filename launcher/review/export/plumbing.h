/* git's plumbing, run in a repository of the project's or in the quarantine. No hook ever runs. */
#pragma once

#include "lib/buf.h"
#include "lib/process.h"
#include "lib/vec.h"
#include "run/sandbox/tool_sandbox.h"

#include <stdbool.h>

struct git {
    char *dir;
    bool is_bare; /* `dir` is a repository of gym's making, which obeys no config of the user's */
    const struct tool_sandbox *sandbox; /* where it runs, and where `dir` is; NULL for the host */
};

struct git_call {
    const char *const *args;
    const struct buf *input;
    const int *input_fd;  /* a file, in place of `input`; it is read from its start */
    struct buf *output;   /* a string afterwards, even if git prints nothing */
    const int *output_fd; /* in place of `output` */
    bool needs_index; /* else it is not read, which would cost as much as the project is large */
};

/* Before a command whose files are temporary. */
#define GIT_NO_SYNC "-c", "core.fsync=none"

/* For what must work. Logs its failures, in git's words. */
int git_do(const struct git *git, struct git_call call);
/* For a question, whose answer is the exit status. */
bool git_test(const struct git *git, struct git_call call);
/* The one line that git prints, for the caller to free; NULL if it fails or prints none. */
char *git_line(const struct git *git, const char *const *args);
/* The same, but NULL also if that is no object's id. */
char *git_id(const struct git *git, const char *const *args);
/* Either may be NULL, and then it is not. A commit is its own ancestor. */
bool git_is_ancestor(const struct git *git, const char *id, const char *of);
/*
 * 1 if `id` has commits that none of the revisions in `exclusions` has, 0 if not, and negative if
 * git cannot tell, as when its history has a gap.
 */
int git_is_beyond(const struct git *git, const char *id, const struct buf *exclusions);
/* Fills `blobs[N]` with the object that has the Nth id, if there is one. Logs its failures. */
int git_read_blobs(const struct git *git, const struct strvec *ids, struct buf *blobs);

/* Appends a copy of each item of `text` that is not empty. */
void split_output(const struct buf *text, char separator, struct strvec *items);
/* Adds a line of input for rev-list and its kin. `sign` is "" or "^". A NULL `id` adds nothing. */
void add_revision(struct buf *input, const char *sign, const char *id);
/* Either may be NULL. */
bool same_id(const char *a, const char *b);
