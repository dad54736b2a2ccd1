/*
 * git's ignore rules, as they stand in the project or in the view. A file that would make too many
 * for one directory is skipped, with a warning.
 */
#pragma once

#include "git/repository.h"
#include "lib/buf.h"
#include "lib/vec.h"

/* Appends the file at `path` in the tree whose rules are wanted. */
typedef int rules_reader(void *tree, const char *path, struct buf *out);

DEFINE_VEC(level_vec, struct level);

struct ignore {
    rules_reader *read;
    void *tree;
    const char *prefix;
    struct level_vec levels; /* the rules from the outside in, down to the last path's directory */
};

#define AUTO_IGNORE AUTO(ignore_clear)

void ignore_start(struct ignore *ignore, rules_reader *reader, void *tree,
                  const struct repository *repository);
/*
 * The length of the shortest ignored prefix of `path`; 0 if it is not ignored. Asked in sorted
 * order, it reads a directory's .gitignore once.
 */
size_t ignore_match(struct ignore *ignore, const char *path, bool is_dir);
void ignore_clear(struct ignore *ignore);
