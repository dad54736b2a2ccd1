/* What is in a session's directory: how that comes to be, is made to last, and goes. */
#pragma once

#include "session/session.h"

/* Whether it holds nothing, or only what a crash leaves of a session that was just being made. */
bool session_dir_is_unused(int dir_fd);
/* Makes an unused folder a session. That is too common to wait for the disk. */
int session_dir_populate(const struct session *session);
/* Makes those of upper/, work/ and bases/ that are missing. */
int session_dir_make_subdirs(const struct session *session);
/* Appends the names in the folder that are the session's. */
int session_dir_list(const struct session *session, struct strvec *parts);
/* The manifest, and the names in the folder; less than session_sync(). */
int session_dir_sync(int dir_fd);
