/*
 * The paths that a tool on the host gets to under another name: through a symlink that has a
 * sensitive name or stands among git's hooks, or through an include in git's config.
 */
#pragma once

#include "git/repository.h"
#include "review/changes/sensitive.h"

/* Fills `sensitive->reached`. symlink_scan.h says which of the project's symlinks it knows of. */
void sensitive_targets_find(struct sensitive *sensitive, const struct repository *repository,
                            const struct strvec *tracked_links);
