/* A review as JSON. The caller releases what is returned. */
#pragma once

#include "lib/json.h"
#include "review/changes/review.h"

/* An item of `gym list --json`. A glance is enough for it. */
json_t *json_of_session(const struct review *review);
/* The item for a session that cannot be reviewed. `session` is NULL if it cannot even be opened. */
json_t *json_of_unavailable(const char *dir, const struct session *session);
/* json_of_session() with "changes", for `gym status --json`. */
json_t *json_of_status(const struct review *review);
