/* gym/NAME itself: the view's HEAD, and on top of it what is uncommitted. */
#pragma once

#include "review/export/repo_export.h"

/* Adds its move, unless there is nothing to show. `inner_tips` is as in candidate_paths.h. Logs. */
int head_commit_plan(struct repo_export *export, const struct ref_vec *inner_tips);
