/*
 * While a merge is under way, a symlink in $XDG_STATE_HOME/gym/merging/ leads to its session. So
 * any gym command finds a merge that was cut short, in whatever session, by one look.
 */
#pragma once

#include "session/session.h"

/* If that fails, the merge is still found by the next command that opens this session. */
void pending_link_create(const struct session *session);
void pending_link_remove(const char *session_dir);
/* Appends the sessions' directories. */
void pending_links_read(struct strvec *session_dirs);
