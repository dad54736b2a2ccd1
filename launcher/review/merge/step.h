/* Taking one step of a merge, and taking it back. -ESTALE means that the host got in between. */
#pragma once

#include "review/merge/merge_plan.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the project's entry is still the one that was judged. */
int step_check(int project_fd, const struct step *step);
/* The same for what a step that was taken has parked under its temporary name name. */
int step_check_displaced(int project_fd, const struct step *step);
/* Even if it fails, `step->taken` may say that there is something to take back. */
int step_take(int project_fd, struct step *step);
int step_take_back(int project_fd, struct step *step);
/* Removes whatever is under the temporary name name. For a step that stands taken, there is no way
 * back. */
int step_remove_temp(int project_fd, struct step *step);
/* Gives a directory that the step made or opened its final mode. */
int step_final_chmod(int project_fd, struct step *step);

/* As stat_data_matches(), but blind to what a rename does, and to what goes on in a directory. */
bool is_same_entry(const struct stat_data *identity, const struct stat *st);
/* Brings `identity` up to date, if the entry at `path` has at most been moved since. */
int step_refresh_stat(int project_fd, const char *path, struct stat_data *identity);
/* Fails only for an I/O error. If the host has edited it, `after` stays behind to tell of that. */
int step_refresh_applied(int project_fd, struct step *step);

/* Makes what a step is to bring, whole, under its temporary name name. */

/* Sets `step->after`. -EIDRM if a running session has removed the file since the review. */
int step_write_temp(const struct merge_plan *plan, struct step *step);

/* Tells whether a merged file still holds what was merged, after its times have moved. */

enum {
    MAX_HASHED_SIZE = 1 << 20
};

/* Of a file's bytes or a symlink's target. Never 0, which stands for none. */
uint64_t content_hash(const char *bytes, size_t length);
bool content_hash_matches(int project_fd, const char *path, uint64_t hash);
