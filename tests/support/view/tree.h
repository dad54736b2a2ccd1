/* All that is in a directory, read once, to compare with another directory or a later reading. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* A modification time before this one was set on purpose; a later one came from the clock. */
#define SET_TIMES_END 1200000000

struct entry {
    char *path; /* "" is the root */
    struct stat st;
    uint64_t contents; /* a hash of the bytes or the symlink's target; 0 if they were not read */
};

DEFINE_VEC(entry_vec, struct entry);

#define AUTO_TREE AUTO(tree_clear)

enum tree_detail {
    TREE_STATUS,
    TREE_CONTENTS,
};

enum likeness {
    ALIKE, /* names, types, modes, owners, sizes, link counts, contents, and times that were set */
    IDENTICAL, /* also inode numbers, and every modification and change time */
};

/* Sorted by path. Fails the test where readdir() and lstat() disagree on a type or a number. */
struct entry_vec tree_read(const char *root, enum tree_detail detail);
void tree_clear(struct entry_vec *tree);
bool trees_match(enum likeness likeness, const struct entry_vec *a, const struct entry_vec *b);
void assert_trees(enum likeness likeness, const struct entry_vec *expected,
                  const struct entry_vec *found);
/* Each inode number has as many names as its link count says, and a directory's has one. */
void assert_inodes_unique(const struct entry_vec *tree);
