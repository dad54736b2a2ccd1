/* session.json: the fields of a `struct session`, and the format version of all its files. */
#pragma once

#include "session/session.h"

#define MANIFEST_NAME "session.json"

/* Returns whether that changed anything. */
bool manifest_take_settings(struct session *session, const struct settings *settings);

/* Replaces the fields that it holds. Logs its failures. */
int manifest_read(struct session *session);
int manifest_write(const struct session *session, bool durable);
