/* Turns what a session has touched into changes, each judged on its own and by its contents. */
#pragma once

#include "review/change.h"

/*
 * Appends to `changes`, in the order of their paths, with kind and conflict set. Paths at which the
 * project already holds what the view shows go to `agreed`. Logs its failures.
 */
int judge_deltas(struct snapshot *snapshot, struct vec *changes, struct vec *agreed);
