/*
 * What the user notes during a review lies in the session, as JSON files that no sandbox reaches.
 * Several screens may be open, so whoever changes a file reads it anew under the lock.
 */
#pragma once

#include "lib/json.h"
#include "session/session.h"

/* Returns the file's value, for the caller to release; or NULL if there is none. */
json_t *notes_read(const struct session *session, const char *name);
/* Waits for the lock, and returns the descriptor that holds it. Logs its failures. */
int notes_lock(const struct session *session);
/* Replaces the file in one step. Logs its failures. */
int notes_write(int lock, const char *name, const json_t *value, bool durable);
