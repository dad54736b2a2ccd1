/*
 * The session's log: one JSON object a line, each with "time" (Unix seconds) and "event".
 *
 *   "quota"      a call was refused: "path", "limit" (its settings key) and "max"
 *   "overshoot"  write-back of a mapped page passed a limit: the same fields
 *
 * At 1 MiB the file is set aside and the one before it dropped, which bounds the log.
 */
#pragma once

#include "base/json.h"
#include "layer/session.h"

/* Adds "time" and "event" to `fields`, and appends it. */
int events_add(const struct session *session, const char *event, json_t *fields);
/* An array of the events of this kind, oldest first, for the caller to release. */
json_t *events_read(const struct session *session, const char *event);
