/*
 * Which files one of the host's indexes holds, and which of them are only staged. git is asked
 * once, and again when the index or HEAD changes.
 */
#pragma once

#include "git/raw_diff.h"

#include <stdint.h>
#include <sys/stat.h>

/* A number that changes whenever one of these files in a git directory does. NULL ends `names`. */
uint64_t git_dir_version(const char *git_dir, const char *const *names);

/* What an index holds beyond its HEAD. */
struct staged_changes {
    char *git_dir; /* the one that has the index */
    uint64_t version;
    struct raw_diff diff; /* sorted by path */
};

DEFINE_VEC(staged_changes_vec, struct staged_changes);

struct staged_changes *staged_changes_new(const char *git_dir);
/* Brings `diff` up to date, and returns `version`, which changes with it. */
uint64_t staged_changes_update(struct staged_changes *staged);
/* The change that adds this path, or NULL. */
const struct raw_change *staged_changes_find_added(const struct staged_changes *staged,
                                                   const char *path);
/* Whether a commit has the staged contents anyway, as in a merge. May walk the whole history. */
bool staged_change_is_committed(const struct staged_changes *staged,
                                const struct raw_change *change);
/* Appends the index as it would be without these changes, each of which adds a path. */
int staged_changes_index_without(const struct staged_changes *staged,
                                 const struct raw_change_vec *changes, struct buf *index);
void staged_changes_free(struct staged_changes *staged);

struct tracked_files {
    char *dir;
    char *index; /* NULL if git cannot tell, and then nothing is tracked */
    struct stat index_status;
    struct buf names;
    struct strvec sorted; /* pointers into `names` */
    struct staged_changes *staged;
    char *prefix; /* the path of `dir` in its work tree */
};

DEFINE_VEC(tracked_vec, struct tracked_files);

/* `dir` is a work tree, or a directory in one. The paths of later questions start there. */
struct tracked_files *tracked_new(const char *dir);
/* Whether `path` is a tracked file, or a directory that holds one. */
bool tracked_has(struct tracked_files *tracked, const char *path);
/* Whether a path that tracked_has() is only staged, so that no commit has it. */
bool tracked_is_new(struct tracked_files *tracked, const char *path);
/* Whether a file is tracked and in HEAD too. Unlike tracked_is_new(), this walks no history. */
bool tracked_in_head(struct tracked_files *tracked, const char *path);
void tracked_free(struct tracked_files *tracked);
