/*
 * The versions of files that one of the project's repositories holds. Each function asks git about
 * many files at once, and none makes git run a filter. `top` is the repository's work tree, and
 * names start there.
 */
#pragma once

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

struct blob_request {
    struct object_id id;
    struct buf *bytes;
    bool *was_read; /* false if the blob is missing, or too big for a text */
};

int git_versions_read(const char *top, const struct blob_request *requests, size_t count);
/* Sets `filtered[N]` if a checkout changes more in the Nth name than its line endings. */
int git_versions_are_filtered(const char *top, const struct strvec *names, bool *filtered);
