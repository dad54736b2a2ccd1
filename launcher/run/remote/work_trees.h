/*
 * What git says of the paths in a project, or in its view, across all the repositories there. A
 * path is ignored or tracked if any repository above it says so.
 */
#pragma once

#include "lib/vec.h"

DEFINE_VEC(work_tree_vec, struct work_tree);

struct work_trees {
    const char *project;
    /* Private. */
    struct work_tree_vec known;
    struct work_tree_vec around; /* those that `last_dir` lies in */
    char *last_dir;
};

/* Has the ignore rules read anew, and the repositories looked for again. */
void work_trees_refresh(struct work_trees *trees);
/* Goes by the rules alone, so a tracked path can be ignored too. */
bool work_trees_ignore(struct work_trees *trees, const char *path, bool is_dir);
/* Whether `path` is in an index, or is a directory with such a file. */
bool work_trees_track(struct work_trees *trees, const char *path);
