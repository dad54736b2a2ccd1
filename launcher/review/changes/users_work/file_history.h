/*
 * The facts from which lost_edits.c works: the versions of a changed file that the session's
 * version may derive from. Those are the one that the session masked, those that it read earlier,
 * and those that its git could check out.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/read_log.h"
#include "review/changes/users_work/git_versions.h"
#include "review/text/line_diff.h"

enum {
    MAX_EARLIER_READS = 8
};

struct file_version {
    bool exists;
    struct file_state state;
    struct comparison comparison; /* for the caller's use */
};

struct file_history {
    struct change *change; /* the change whose base is in question */
    struct change *result; /* has the session's version: `change`, a rename's new end, or NULL */
    char *work_tree;       /* the innermost one; "" if there is none, or git ignores the file */
    struct git_file git;
    bool has_commits; /* the work tree's repository has any */
    bool git_failed;

    bool base_is_recent;        /* the user wrote the base, or moved it there, during the session */
    bool base_is_own_merge;     /* the session's own merge wrote the base, on top of what git has */
    bool base_is_pinned_commit; /* the session's pin has the base just as its HEAD has */
    bool mode_is_own_merge;     /* the session's own merge set the base's mode */
    bool base_was_marked;       /* the session has read the base's lines between conflict markers */
    bool loses_wal; /* a database, whose -wal file with the user's rows the session has removed */
    /* The base was not kept, and the project's file may differ from it only in its times. */
    bool may_be_only_touched;

    const struct read_version *read_of_base;             /* NULL if the session never read it */
    const struct read_version *reads[MAX_EARLIER_READS]; /* of older versions, the latest first */
    size_t read_count;

    /* The versions, between file_histories_load() and file_history_unload(). */
    struct file_version base; /* with `may_be_only_touched`, the project's file instead */
    struct file_version view;
    struct file_version project; /* only if it differs from the base */
    struct file_version in_git[GIT_PLACES];
    struct file_version read[MAX_EARLIER_READS];
    bool base_is_from_read; /* the base was not kept, so its bytes come from `read_of_base` */
};

DEFINE_VEC(file_history_vec, struct file_history);

/* Appends a history for each change to a file or a symlink, those of one work tree together. */
void file_histories_find(const struct review *review, const struct change_vec *changes,
                         struct file_history_vec *files);
void file_histories_free(struct file_history_vec *files);
/* Reads the bytes of all versions. The files must share one work tree. */
void file_histories_load(const struct review *review, const struct file_history_vec *files);
void file_history_unload(struct file_history *file);

bool file_versions_same(const struct file_version *a, const struct file_version *b);
bool file_version_is_text(const struct file_version *version);
/* Whether git has the base in that place. Until the file is loaded, only the index can tell. */
bool file_history_base_is_in(const struct file_history *file, enum git_place place);
