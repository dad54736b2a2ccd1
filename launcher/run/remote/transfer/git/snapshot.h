/*
 * All of a repository that is transferred, as git_snapshot in scripts/common.sh prints it:
 *
 *     HEAD refs/heads/main          or an id
 *     refs/heads/main ID
 *     stash ID EMAIL MESSAGE        the newest first; its key here is STASH_KEY and the id
 *     MERGE_HEAD ID                 during a merge,
 *     MERGE_MSG TEXT                with its message's first line
 *     rebasing yes                  during a rebase, which stays on its side
 *     mark yes                      if gym has uploaded to it
 *     index TREE                    HEAD's; then how the index differs from that,
 *     index MODE ID STAGE\tPATH     as `git update-index --index-info` reads it
 */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#define STASH_KEY "stash/"
/* Signs the reflog entry of a stash that has come from a remote sandbox. Only those go up. */
#define STASH_EMAIL "remote@gym.invalid"

struct snapshot_item {
    char *key;
    struct buf value;
    size_t line; /* where it stood in the text */
};

DEFINE_VEC(snapshot_item_vec, struct snapshot_item);

struct snapshot {
    struct snapshot_item_vec items; /* sorted by key */
    size_t lines;
};

#define AUTO_SNAPSHOT AUTO(snapshot_clear)

/* Takes one untrusted line. One that is malformed adds nothing. */
void snapshot_add_line(struct snapshot *snapshot, const char *line);
void snapshot_parse(struct snapshot *snapshot, const char *text);
/* The text that snapshot_parse() reads, for the caller to free. */
char *snapshot_format(const struct snapshot *snapshot);
void snapshot_clear(struct snapshot *snapshot);

/* "" if there is no such item. */
const char *snapshot_get(const struct snapshot *snapshot, const char *key);
/* "" removes the item. */
void snapshot_set(struct snapshot *snapshot, const char *key, const char *value);
/* Gives `to` the item as `from` has it, or lacks it. */
void snapshot_copy_item(struct snapshot *to, const struct snapshot *from, const char *key);
/* Two stashes of one id are the same, whatever their messages. */
bool snapshots_agree_on(const struct snapshot *a, const struct snapshot *b, const char *key);
/* Appends copies of the keys in which the two differ, sorted. */
void snapshots_diff(const struct snapshot *a, const struct snapshot *b, struct strvec *keys);
/* The id of HEAD's commit; "" if it has none yet. */
const char *snapshot_head(const struct snapshot *snapshot);
/* The id that an item of a ref, a stash or a detached HEAD names; else "". */
const char *snapshot_id(const struct snapshot *snapshot, const char *key);
/* Whether it has no ref, no commit and nothing staged, as after `git init`. */
bool snapshot_is_blank(const struct snapshot *snapshot);

/* The lines of the item "index" that follow its tree. */
const char *index_lines(const char *index);
/* Appends those of them that `older` lacks. */
void index_add_new_lines(const char *index, const char *older, struct buf *lines);
/* Appends copies of the ids of the blobs in such lines. */
void index_list_blobs(const char *lines, struct strvec *ids);
