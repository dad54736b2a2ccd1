/*
 * The paths that the commits on gym's branches change. The real repository is asked, once it has
 * them: a pack of the session's could hide one from the quarantine.
 */
#pragma once

#include "review/export/repo_export.h"

/*
 * Appends what each commit on the job's branches does, unless a branch of the user's has it too.
 * Logs its failures.
 */
int commit_paths_add(const struct repo_export *export, struct touch_vec *touched);
/* Appends those of the paths that are sensitive, sorted. */
void commit_paths_list_sensitive(const struct review *review, const struct touch_vec *touched,
                                 struct strvec *paths);
void commit_paths_clear(struct touch_vec *touched);
