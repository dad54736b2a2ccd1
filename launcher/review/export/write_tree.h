/* The session's HEAD with its changes, as `git add -A` would take them, less the user's work. */
#pragma once

#include "review/export/repo_export.h"

/* Writes it in the quarantine. `inner_tips` is as in candidate_paths.h. Logs its failures. */
int write_view_tree(const struct repo_export *export, const struct ref_vec *inner_tips,
                    char **tree);
