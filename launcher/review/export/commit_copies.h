/*
 * `git add -A` in the view takes the user's uncommitted work along. A commit that has done so, and
 * each after it, comes to a branch as a copy without that work. The destination gets two refs for
 * each, which no ordinary push sends: one keeps the original, and the other keeps the copy the same
 * from run to run, whatever the user has edited since.
 */
#pragma once

#include "review/export/repo_export.h"

/* Sets the job's `start`, and then gives its head the id of the copy. Logs its failures. */
int copies_begin(struct repo_export *export);
/* Makes the copies that this commit needs, if any. Logs its failures. */
int copies_make(struct repo_export *export, const char *id);
/* The commit's copy, or else `id` itself. */
const char *copy_of(const struct repo_export *export, const char *id);
