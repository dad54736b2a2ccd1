/* What one of the host's indexes holds beyond its HEAD. git is asked again when either changes. */
#pragma once

#include "git/raw_diff.h"
#include "lib/vec.h"

#include <stdint.h>

struct staged_changes {
    char *git_dir; /* the one that has the index */
    uint64_t stamp;
    struct raw_diff diff; /* sorted by path */
};

DEFINE_VEC(staged_changes_vec, struct staged_changes);

/* Changes whenever one of the entries does. `names` ends in a NULL. */
uint64_t stamp_of_entries(const char *git_dir, const char *const *names);

struct staged_changes *staged_changes_new(const char *git_dir);
/* Brings `diff` up to date, and returns `stamp`, which changes with it. */
uint64_t staged_changes_update(struct staged_changes *staging);
/* The change that adds this path, or NULL. */
const struct raw_change *staged_changes_find_added(const struct staged_changes *staging,
                                                   const char *path);
/* Whether a commit has that version anyway, as in a merge. It may walk the whole history. */
bool staged_change_is_committed(const struct staged_changes *staging,
                                const struct raw_change *change);
/* Appends the index as it would be without these changes, each of which adds a path. */
int staged_changes_index_without(const struct staged_changes *staging,
                                 const struct raw_change_vec *changes, struct buf *index);
void staged_changes_free(struct staged_changes *staging);
