/*
 * Matches paths against git's ignore rules, as they stand in the project or in the view. A file of
 * rules that would exceed the limits for one directory is skipped, with a warning.
 */
#pragma once

#include "git/repository.h"
#include "git/tree_reader.h"
#include "lib/vec.h"

DEFINE_VEC(ignore_level_vec, struct ignore_level);

struct ignore {
    tree_reader *read;
    void *tree;
    const char *prefix;
    /* The rules from the outside in, down to the last path's directory. */
    struct ignore_level_vec levels;
};

#define AUTO_IGNORE AUTO(ignore_clear)

void ignore_start(struct ignore *ignore, tree_reader *reader, void *tree,
                  const struct repository *repository);
/*
 * The length of the shortest ignored prefix of `path`; 0 if it is not ignored. If paths come in
 * sorted order, each directory's .gitignore is read once.
 */
size_t ignore_match(struct ignore *ignore, const char *path, bool is_dir);
void ignore_clear(struct ignore *ignore);
