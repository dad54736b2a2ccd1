/* What one of the host's indexes holds beyond its HEAD. git is asked again when either changes. */
#pragma once

#include "git/raw_diff.h"

#include <stdint.h>

struct staging {
    char *git_dir; /* the one that has the index */
    uint64_t stamp;
    struct raw_diff diff; /* sorted by path */
};

/* Changes whenever one of the entries does. `names` ends in a NULL. */
uint64_t stamp_of_entries(const char *git_dir, const char *const *names);

struct staging *staging_new(const char *git_dir);
/* Brings `diff` up to date, and returns `stamp`, which changes with it. */
uint64_t staging_update(struct staging *staging);
/* The change that adds this path, or NULL. */
const struct raw_change *staging_find_added(const struct staging *staging, const char *path);
/* Whether a commit has that version anyway, as in a merge. It may walk the whole history. */
bool staging_is_committed(const struct staging *staging, const struct raw_change *change);
/* Appends the index as it would be without these changes, each of which adds a path. */
int staging_index_without(const struct staging *staging, const struct vec *changes,
                          struct buf *index);
void staging_free(struct staging *staging);
