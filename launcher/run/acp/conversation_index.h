/*
 * The conversations that editors have had, in all sessions. An agent knows only its own session's,
 * in a database that the host does not parse, so each prompt leaves an event in the session's log.
 */
#pragma once

#include "lib/json.h"

/* Notes the parameters of a "session/prompt", in a conversation that was opened in `dir`. */
void conversation_index_note(const char *session_dir, const char *dir, const json_t *params);
/*
 * Adds what `entries`, an array for "session/list", lacks, and puts the newest first. `project` and
 * `dir` narrow the list down, unless they are NULL.
 */
void conversation_index_complete(json_t *entries, const char *project, const char *dir);
/* The directory of the project's session that holds a conversation, for the caller to free; or
 * NULL. */
char *conversation_index_find(const char *project, const char *id);
