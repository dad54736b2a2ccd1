/* Versions of files as git sees them, and reading many from a repository at once. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <stdint.h>
#include <sys/types.h>

/* One version of a file. */
struct file_state {
    mode_t mode; /* git's; 0 if there is no such file */
    char *id;    /* if git has the file as an object */
    uint64_t size;
    bool has_bytes; /* false if the file is too big, or its bytes are lost */
    struct buf bytes;
};

DEFINE_VEC(file_state_vec, struct file_state);

#define AUTO_FILE_STATE AUTO(file_state_clear)

/* Runs a git command that must work, and appends what it prints to `output`. */
typedef int git_asker(const void *repository, const char *const *args, const struct buf *input,
                      struct buf *output);

/* Gives each state that has an id the size of that blob, and its bytes if it has `max_size` or
 * less. */
int file_states_load(git_asker *ask, const void *repository, const struct file_state_vec *states,
                     uint64_t max_size);
void file_state_clear(struct file_state *state);
