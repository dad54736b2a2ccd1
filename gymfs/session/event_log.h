/*
 * The session's log: one JSON object a line, each with "time" (Unix seconds) and "event". Any
 * process on the host may add to it; the sandbox cannot reach it. gym-json(7) lists the events.
 *
 * It is bounded, and a flood must not be a way to erase it. So the first 8 MiB always stay. After
 * those it keeps the latest 2 to 4 MiB, and a "gap" event stands for what it has dropped.
 */
#pragma once

#include "lib/json.h"
#include "lib/process.h"
#include "session/session.h"

/* Has the "status" and "ms" of the earlier "command" event with the same "id". */
#define COMMAND_END_EVENT "command_end"

/* Adds "time" and "event" to `fields`, and appends that object to the log. */
int event_log_add(const struct session *session, const char *event, json_t *fields);
/* Appends an event whose fields are all text: `pairs` has each key and its value, up to a NULL. */
void event_log_note(const struct session *session, const char *event, const char *const *pairs);
/* An array of the events of this kind (NULL: of all), oldest first, for the caller to release. */
json_t *event_log_read(const struct session *session, const char *event);
/* Adds the "path" of each event in the array to `paths`, which ends sorted and unique. */
void events_paths(const json_t *events, struct strvec *paths);
/* Whether `item` is an event of this kind, or with NULL of any. */
bool event_is(const json_t *item, const char *event);
