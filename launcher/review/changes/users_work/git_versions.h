/*
 * The versions of files that one of the project's repositories holds. Each function asks git about
 * many files at once, and none makes git run a filter. `top` is the repository's work tree, and
 * names start there.
 */
#pragma once

#include "git/file_state.h"
#include "git/objects.h"
#include "lib/vec.h"
#include "review/changes/review.h"

/* Where git may have a version of a file. */
enum git_place {
    IN_INDEX,
    IN_HEAD,
    IN_PINNED_HEAD, /* the commit that the session's own git set out from; else HEAD */
    IN_FIRST_HEAD,  /* HEAD when the session began */
    GIT_PLACES,
};

struct git_version {
    mode_t mode; /* git's; 0 if it has no such file there */
    struct object_id id;
};

struct git_file {
    char *name;
    struct stat_data file;

    /* Set by git_versions_find(). */
    struct git_version in[GIT_PLACES];
    bool is_staged; /* the index has the contents of `file` */
    bool is_sparse;
    /* Set by git_versions_find_filtered(): a checkout changes more than the line endings. */
    bool is_filtered;
};

DEFINE_VEC(git_file_vec, struct git_file);

enum git_lookup {
    GIT_LOOKUP_DONE,
    GIT_LOOKUP_NO_COMMIT, /* the repository has none yet, so only IN_INDEX is set */
    GIT_LOOKUP_FAILED,    /* the places that git could not tell are empty */
};

/*
 * Fills in `files`, which are sorted by name. IN_FIRST_HEAD takes a look at the reflog, and so is
 * just HEAD unless `wants_first_head`.
 */
enum git_lookup git_versions_find(const struct review *review, const char *top,
                                  struct git_file_vec *files, bool wants_first_head);

int git_versions_find_filtered(const char *top, const struct git_file_vec *files);
/* Calls file_states_load(), for blobs that are small enough to be texts. */
int git_versions_read(const char *top, const struct file_state_vec *states);
