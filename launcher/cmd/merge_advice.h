/* What `gym merge` says when conflicts stop it. */
#pragma once

#include "cmd/review_command.h"
#include "review/changes/review.h"

/* 0 if no change that is taken is in conflict. Else it lists them and the ways on, and fails. */
int merge_refuse_conflicts(const struct review_args *args, const struct review *review);
