/* Which paths gym's commit leaves as HEAD has them. */
#pragma once

#include "review/export/candidate_paths.h"

/*
 * Appends the entries that may enter: none that is hidden, none that is ignored and not in HEAD,
 * and none that belongs to a repository within this one. Such a repository goes into the report if
 * it has changes and is none of `inner_tips`.
 */
void exclude_paths(const struct repo_export *export, const struct ref_vec *inner_tips,
                   const struct candidate_path_vec *entries, struct candidate_path_vec *passed);
