/*
 * opencode writes a .gitignore into each .opencode folder from where it starts up to the project,
 * and exits if the view is read-only. So gym puts those files into the session beforehand; a review
 * passes over them as it does over opencode's own.
 */
#pragma once

#include "session/session.h"

/* Needs the session's lock, and no daemon. Logs its failures. */
int ignore_files_provide(struct session *session, const char *start_dir);
