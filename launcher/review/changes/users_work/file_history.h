/*
 * The versions of a changed file that the session's may derive from: the one that it covered, those
 * that it read earlier, and those that its git could check out.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/read_log.h"
#include "review/changes/users_work/git_versions.h"
#include "review/changes/users_work/project_edits.h"
#include "review/text/line_diff.h"

enum {
    MAX_EARLIER_READS = 8
};

struct file_version {
    bool exists;
    bool has_bytes;
    struct buf bytes;
    struct comparison comparison; /* for the caller's use */
};

struct file_history {
    struct change *change; /* whose base is in question */
    struct change
        *landing; /* that has the session's version: itself, a rename's new end, or NULL */
    char *top;    /* the innermost work tree; "" if there is none, or it is ignored */
    struct git_file git;
    bool has_commits;
    bool git_failed;

    bool is_new; /* the host wrote the base, or moved it there, during the session */
    bool is_own; /* the session's own merge did, on top of what git has */
    bool has_own_mode;
    bool loses_log;  /* a database, whose log with the user's latest rows the session has removed */
    bool is_touched; /* only time stamps may set the host's file apart from a base that is lost */
    bool is_filtered;
    const struct read_version *read_of_base;
    const struct read_version *reads[MAX_EARLIER_READS]; /* before that one, the latest first */
    size_t read_count;

    /* Between file_histories_load() and file_history_unload(). */
    struct file_version base; /* the host's file, if that is touched */
    struct file_version view;
    struct file_version project; /* only if that has moved on from the base */
    struct file_version in_git[GIT_PLACES];
    struct file_version read[MAX_EARLIER_READS];
    bool base_is_recovered; /* the session did not keep it, but has read it */
};

DEFINE_VEC(file_history_vec, struct file_history);

/* Appends one for each change to a file or a symlink, those of a work tree together. */
void file_histories_find(const struct review *review, const struct change_vec *changes,
                         struct file_history_vec *file_histories);
void file_histories_free(struct file_history_vec *file_histories);
/* Reads the bytes of all versions. The file histories share one work tree. */
void file_histories_load(const struct review *review,
                         const struct file_history_vec *file_histories);
void file_history_unload(struct file_history *file_history);

bool file_versions_same(const struct file_version *a, const struct file_version *b);
bool file_version_is_text(const struct file_version *version);
/* Whether git has the base there. Unless it is loaded, only the index can tell. */
bool file_history_base_is_in(const struct file_history *file_history, enum git_place place);
