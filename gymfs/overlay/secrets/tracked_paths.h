/*
 * What the project's repositories track. The nearest one answers for a lower path, which may be a
 * submodule or a nested one. `path` is the lower path's.
 */
#pragma once

#include "git/tracked_files.h"
#include "overlay/lower.h"

/* All zeros has asked no repository yet. */
struct tracked_paths {
    struct tracked_vec all; /* struct tracked, one for each work tree */
    char *last_dir;         /* which spares its other files the search for their work tree */
    struct tracked *last;
};

/* The folder in which to run git, if there is a repository at all. */
const char *tracked_paths_work_tree(struct tracked_paths *indexes, struct overlay *overlay,
                                    const struct lower *lower);
bool tracked_paths_have(struct tracked_paths *indexes, struct overlay *overlay,
                        const struct lower *lower, const char *path);
/* Not if it is only staged, which is a slip that can still be taken back. */
bool tracked_paths_have_committed(struct tracked_paths *indexes, struct overlay *overlay,
                                  const struct lower *lower, const char *path);
/* A quick test for most such files, which may miss some. */
bool tracked_paths_have_in_head(struct tracked_paths *indexes, struct overlay *overlay,
                                const struct lower *lower, const char *path);
void tracked_paths_clear(struct tracked_paths *indexes);
