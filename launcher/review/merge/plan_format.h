/* A plan as bytes. docs/internals/formats.md has the format. */
#pragma once

#include "review/merge/merge_plan.h"

void plan_format_encode(const struct merge_plan *plan, enum plan_state state, struct buf *out);
/* Fills an empty plan. -EUCLEAN if the bytes are not a whole one. */
int plan_format_decode(const struct buf *bytes, struct merge_plan *plan);
/* The time of the plan in a file, without reading the rest; all zeros if there is none. */
struct timespec plan_format_read_time(int fd);
