/* What a session amounts to. For one that has touched nothing, this costs next to nothing. */
#pragma once

#include "review/changes/review.h"

#include <stdio.h>

/* The changes by group, shortened; the commits that wait; the next commands. Logs its failures. */
int summary_print(FILE *out, struct session *session);
/* The same in full, as `gym status` shows it. */
void summary_print_full(FILE *out, const struct review *review);
/* The part of both that names what was written outside the project. */
void summary_print_kept(FILE *out, const struct session *session, bool shorten);
