/* Running git's plumbing commands, in a real repository or in the quarantine. No hook ever runs. */
#pragma once

#include "git/file_state.h"
#include "git/raw_diff.h"
#include "lib/process.h"
#include "lib/vec.h"
#include "run/sandbox/tool_sandbox.h"

#include <sys/types.h>

/* Where git runs. */
struct git {
    char *dir;
    bool is_bare; /* `dir` is a repository of gym's making, which obeys no config of the user's */
    const struct tool_sandbox *sandbox; /* where it runs, and where `dir` is; NULL for the host */
};

/* Options for a command whose files are temporary. */
#define GIT_NO_SYNC "-c", "core.fsync=none"
/* Begins a commit for fast-import, which is made only for the sake of its tree. */
#define FAST_IMPORT_COMMIT(ref) "commit " ref "\ncommitter gym <> 0 +0000\ndata 0\n"

/*
 * Runs a command that must work. `input` and `output` may be NULL; `output` is a string afterwards,
 * even if git prints nothing. Logs its failures, in git's words.
 */
int git_do(const struct git *git, const char *const *args, const struct buf *input,
           struct buf *output);
/* Like git_do(), for input that is all of a file. */
int git_from_file(const struct git *git, const char *const *args, int input_fd);
/* Like git_do(), for output that goes to a file. */
int git_to_file(const struct git *git, const char *const *args, const struct buf *input,
                int output_fd);
/* Calls git_do() for a command that makes `what`, such as a commit, and prints its id. */
int git_make(const struct git *git, const char *const *args, const struct buf *input,
             const char *what, char **id);
/* Runs a command that may fail, and returns whether it has exited with 0. */
bool git_test(const struct git *git, const char *const *args, const struct buf *input,
              struct buf *output);
/* The one line that git prints, for the caller to free; NULL if git fails or prints none. */
char *git_line(const struct git *git, const char *const *args);
/* Like git_line(), but also NULL if the line is no object's id. */
char *git_id(const struct git *git, const char *const *args);

/* False if either commit is NULL. A commit is its own ancestor. */
bool git_is_ancestor(const struct git *git, const char *id, const char *of);
/*
 * 1 if `id` has commits that none of the revisions in `exclusions` has, 0 if not, and negative if
 * git cannot tell, as when the history has a gap.
 */
int git_is_beyond(const struct git *git, const char *id, const struct buf *exclusions);
/* Calls git_do() for a command that prints a raw diff with -z, and fills the empty `diff`. */
int git_diff(const struct git *git, const char *const *args, const struct buf *input,
             struct raw_diff *diff);
/* Calls file_states_load(). Logs its failures. */
int git_load(const struct git *git, const struct file_state_vec *states, uint64_t max_size);
/* Gives the Nth state the mode and id that `commit`, which may be NULL, has at the Nth name. Logs
 * its failures. */
int git_look_up(const struct git *git, const char *commit, const struct strvec *names,
                const struct file_state_vec *states);

/* Appends a copy of each item of `text` that is not empty. */
void split_output(const struct buf *text, char separator, struct strvec *items);
/* Appends `prefix`, `value` and a newline to git's input, unless `value` is NULL. */
void add_git_line(struct buf *input, const char *prefix, const char *value);
/* A name as git reads it from a line of input, for the caller to free. */
char *quote_for_git(const char *name);
/* False if either id is NULL. */
bool same_id(const char *a, const char *b);
