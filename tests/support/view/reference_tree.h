/* A view and a plain copy of its project, to which the same operations are done. */
#pragma once

#include "base/cleanup.h"
#include "model.h"

#include <stdbool.h>

extern struct mirror {
    uint64_t seed;
    bool passed;
    struct side plain;
    struct side view;
    struct vec tree; /* the plain copy, after the latest operation */
    struct vec twins;
    struct vec history;
    struct vec diary;
} mirror;

/* Has `fill` make both project/ and plain/, with the same dice. Mounts and opens nothing. */
void mirror_begin(uint64_t seed, void (*fill)(const char *root));
/* The fixture's, after the end of the diary if the test has not set `passed`. */
int mirror_teardown(void **state);
/* Adds a line to the diary. */
void mirror_note(const char *what);

/* The next operation, which stays the mirror's. */
struct operation *mirror_draw(void);
/* These two return the outcome as text, for the caller to free. */
char *mirror_do_in_view(const struct operation *op);
char *mirror_do_in_plain(const struct operation *op);
/* Does it in the plain copy, where it must have the outcome that it had in the view. */
void mirror_follow(const struct operation *op, const char *found);

/* Whether each inode of the view's tree has the number that it had whenever it was seen before. */
bool mirror_knows_inodes(const struct vec *view);
void mirror_compare_trees(void);
/* Holds only while no descriptor is open, since an unlinked file is in neither tree. */
void mirror_compare_usage(void);
