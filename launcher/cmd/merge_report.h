/* What `gym merge` says when it is done, and when conflicts stop it. */
#pragma once

#include "cmd/review_command.h"
#include "review/changes/select.h"

/* Names what was taken, and all that was asked for and not taken. `declined` is from -p. */
void merge_report(const struct review_args *args, const struct review *review,
                  const struct pathspec *paths, const struct change_vec *declined);

/* 0 if no change that is taken is in conflict. Else it lists them and the ways on, and fails. */
int merge_refuse_conflicts(const struct review_args *args, const struct review *review);
