/* The PATH arguments of a command. */
#pragma once

#include "review/changes/review.h"

/*
 * Appends each argument as a path in the project, sorted. As in git they start at `dir`; from
 * outside the project they start at its root. One that matches no change and no stale file is an
 * error. Logs its failures.
 */
int path_args_resolve(const struct review *review, const char *dir, const struct strvec *arguments,
                      struct strvec *paths);
/* The longest of the sorted `paths` that `path` is at or beneath, or NULL. */
const char *path_args_match(const struct strvec *paths, const char *path);
