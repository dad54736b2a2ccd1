/*
 * What the project's repositories track. The nearest one answers for a source, which may be a
 * submodule or a nested one. `path` is the source's.
 */
#pragma once

#include "overlay/lower.h"

/* All zeros has asked no repository yet. */
struct indexes {
    struct vec all; /* struct tracked, one for each work tree */
    char *last_dir; /* which spares its other files the search for their work tree */
    struct tracked *last;
};

/* The folder in which to run git, if there is a repository at all. */
const char *indexes_work_tree(struct indexes *indexes, struct layer *layer,
                              const struct source *source);
bool indexes_have(struct indexes *indexes, struct layer *layer, const struct source *source,
                  const char *path);
/* Not if it is only staged, which is a slip that can still be taken back. */
bool indexes_have_committed(struct indexes *indexes, struct layer *layer,
                            const struct source *source, const char *path);
/* A quick test for most such files, which may miss some. */
bool indexes_have_in_head(struct indexes *indexes, struct layer *layer, const struct source *source,
                          const char *path);
void indexes_clear(struct indexes *indexes);
