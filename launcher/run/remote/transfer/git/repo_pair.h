/* One repository of the project, in the view and in the remote sandbox. */
#pragma once

#include "git/git_cmd.h"
#include "lib/table.h"
#include "run/remote/transfer/call.h"
#include "run/remote/transfer/git/snapshot.h"

struct repo_pair {
    struct transfer *transfer;
    struct record *record;  /* of its .git */
    char *dir;              /* the work tree, in full */
    struct snapshot agreed; /* what the remote side had when the view last took all its changes */
    struct snapshot view;
    struct snapshot remote;
    uint64_t checksum; /* of `remote` */
    struct buf errors; /* of the last script in the view */
};

#define AUTO_REPO_PAIR AUTO(repo_pair_clear)

/* Fills in `agreed`. */
void repo_pair_open(struct transfer *transfer, struct record *record, struct repo_pair *pair);
void repo_pair_clear(struct repo_pair *pair);
/* Stores `agreed`. If that is all that `remote` has, the listing then shows no change. */
int repo_pair_save(struct repo_pair *pair);
/* The key of one of the repository's notes in the records, for the caller to free. */
char *repo_note_key(const struct repo_pair *pair, const char *name);

/* Both scripts have the functions of scripts/git.sh. This one returns its status, and logs nothing.
 */
int repo_run_in_view(struct repo_pair *pair, const char *text, struct buf *output);
int repo_start_remotely(struct repo_pair *pair, const char *text, bool has_input,
                        struct call *call);

/* Fills in `view`, and returns whether the view has a repository there that git can read. */
bool repo_read_view(struct repo_pair *pair);
/* Fills in `remote` from the output of show_snapshot. Returns whether that was whole. */
bool repo_read_remote(struct repo_pair *pair, struct call *call);
/* Forgets `agreed`, for a remote repository that is no longer the one that it stands for. */
void repo_pair_forget(struct repo_pair *pair);

/* For git in the view's repository. */
struct git_cmd repo_git(const struct repo_pair *pair, const char *const *args);
/* Appends the lines that git prints there. Returns -EIO, and logs nothing, if it fails. */
int repo_ask(const struct repo_pair *pair, const char *const *args, const struct buf *input,
             struct strvec *lines);

/*
 * Appends the calls that turn `from` into `to`. `messages`, which may be NULL, has the texts for
 * the reflogs by key.
 */
void repo_add_steps(const struct snapshot *from, const struct snapshot *to,
                    const struct snapshot *messages, struct buf *text);
/* Appends a line of a script, with each word quoted. */
void text_add_call(struct buf *text, const char *const *words);
/* "sha1" or "sha256". */
const char *snapshot_object_format(const struct snapshot *snapshot);
