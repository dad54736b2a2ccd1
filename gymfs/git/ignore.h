/*
 * Matches paths against git's ignore rules, as they stand in the project or in the view. A file of
 * rules that would exceed the limits for one directory is skipped, with a warning.
 */
#pragma once

#include "git/repository.h"
#include "lib/buf.h"
#include "lib/vec.h"

/* Appends the file at `path` in the tree whose rules are wanted. */
typedef int rules_reader(void *tree, const char *path, struct buf *out);

DEFINE_VEC(ignore_level_vec, struct ignore_level);

struct ignore {
    rules_reader *read;
    void *tree;
    const char *prefix;
    struct ignore_level_vec
        levels; /* the rules from the outside in, down to the last path's directory */
};

#define AUTO_IGNORE AUTO(ignore_clear)

void ignore_start(struct ignore *ignore, rules_reader *reader, void *tree,
                  const struct repository *repository);
/*
 * The length of the shortest ignored prefix of `path`; 0 if it is not ignored. If paths come in
 * sorted order, each directory's .gitignore is read once.
 */
size_t ignore_match(struct ignore *ignore, const char *path, bool is_dir);
void ignore_clear(struct ignore *ignore);
