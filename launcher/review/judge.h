/* Turns what a session has touched into changes, each judged on its own and by its contents. */
#pragma once

#include "review/review.h"

/* Fills `changes`, with kind and conflict set, `agreed` and `stale`. Logs its failures. */
int judge_deltas(struct review *review);
