/* Whether a turn has changed files, and the line that the chat then shows. */
#pragma once

#include <stdint.h>

/* A number that differs whenever the session's changes or commits do; 0 if it has none. */
uint64_t turn_changes_hash(const char *session_dir);
/* Markdown, for the caller to free. NULL if nothing waits, or the fingerprint is still `before`. */
char *turn_changes_line(const char *session_dir, uint64_t before);
