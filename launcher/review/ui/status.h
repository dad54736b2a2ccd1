/* A session's status: the summary for people, and the JSON for scripts. */
#pragma once

#include "lib/json.h"
#include "review/changes/review.h"

#include <stdio.h>

/*
 * Reviews the session, and prints its changes by group, shortened, its pending commits and the next
 * commands. Ignored files alone get one line. For a session that has touched nothing, this costs
 * next to nothing. Returns whether the session holds work. Logs its failures.
 */
bool summary_print(FILE *out, struct session *session);
/* Prints the summary in full, as `gym status` shows it. */
void summary_print_full(FILE *out, const struct review *review);
/* Prints the changes of review_between(), by group. A NULL `to` is now. */
void summary_print_range(FILE *out, const struct review *review, const char *from, const char *to);
/* Prints only the part of the summary that names what was written outside the project. */
void summary_print_kept(FILE *out, const struct session *session, bool shorten);

/* Prints a line if the project is on another branch or commit than when the session began. */
void summary_print_head_change(FILE *out, const struct session *session);

/* An item of `gym list --json`, for the caller to release. review_grouped() is enough. */
json_t *json_of_session(const struct review *review);
/* The item for a session that cannot be reviewed. `session` is NULL if it cannot even be opened. */
json_t *json_of_unavailable(const char *dir, const struct session *session);
/* json_of_session() with "changes", for `gym status --json`. */
json_t *json_of_status(const struct review *review);
/* An array with an object for each change, for the caller to release. */
json_t *json_of_changes(const struct change_vec *changes);
/* Sets the keys that name the session, its project, and the work in its .git. */
void json_add_session_keys(json_t *object, const struct review *review);
