/* A view and a plain copy of its project, to which the same operations are done. */
#pragma once

#include "lib/cleanup.h"
#include "model.h"

#include <stdbool.h>

DEFINE_VEC(known_inode_vec, struct known_inode);

extern struct reference {
    uint64_t seed;
    bool passed;
    struct side plain;
    struct side view;
    struct entry_vec tree; /* the plain copy, after the latest operation */
    struct known_inode_vec inodes;
    struct operation_vec history;
    struct strvec log;
} reference;

/* Has `fill` make both project/ and plain/, from the same seed. Mounts and opens nothing. */
void reference_begin(uint64_t seed, void (*fill)(const char *root));
/* Prints the end of the log if the test has not set `passed`, then calls fixture_teardown(). */
int reference_teardown(void **state);
/* Adds a line to the log of operations. */
void reference_note(const char *what);

/* The next operation. The caller does not free it. */
struct operation *reference_draw(void);
/* Applies `op` to one tree, and returns the outcome as text, for the caller to free. */
char *reference_do_in_view(const struct operation *op);
char *reference_do_in_plain(const struct operation *op);
/* Applies `op` to the plain copy, where it must have the outcome that it had in the view. */
void reference_follow(const struct operation *op, const char *found);

/* Whether each inode of the view's tree has the number that it had whenever it was seen before. */
bool reference_knows_inodes(const struct entry_vec *view);
void reference_compare_trees(void);
/* Holds only while no descriptor is open, since an unlinked file is in neither tree. */
void reference_compare_usage(void);
