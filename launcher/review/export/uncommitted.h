/*
 * The user's own uncommitted work. The view shows it, so the session's files and commits may hold
 * it too, and a branch must not.
 */
#pragma once

#include "lib/vec.h"
#include "review/export/repo_export.h"
#include "review/export/trees.h"

/* One version of a file. The mode is git's, and 0 if there is no such file. */
struct file_state {
    mode_t mode;
    char *id; /* if git has it as an object */
    uint64_t size;
    bool has_bytes; /* not if they are too many, or lost */
    struct buf bytes;
};

DEFINE_VEC(file_state_vec, struct file_state);

#define AUTO_FILE_STATE AUTO(file_state_clear)

struct uncommitted {
    char *path;
    struct file_state users;     /* the version that the session's derives from */
    struct file_state committed; /* in the job's `start` */
    bool was_seen;               /* the session has read `users` before it wrote the file */
    bool was_merged;             /* so `users` holds work of the session's too */
};

DEFINE_VEC(uncommitted_vec, struct uncommitted);

#define AUTO_UNCOMMITTED AUTO(uncommitted_clear)

/* Appends those of the sorted paths at which there is such work. Logs its failures. */
int uncommitted_find(const struct repo_export *export, const struct strvec *paths,
                     struct uncommitted_vec *found);
/* NULL if there is none at that path. */
const struct uncommitted *uncommitted_at(const struct uncommitted_vec *found, const char *path);
void uncommitted_clear(struct uncommitted_vec *found);

/* Fills each state that has an id with the blob's size and bytes. Logs its failures. */
int file_states_load(const struct repo_export *export, const struct file_state_vec *states);
bool file_states_same(const struct file_state *a, const struct file_state *b);
void file_state_clear(struct file_state *state);
