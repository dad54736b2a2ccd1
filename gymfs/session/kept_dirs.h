/*
 * Where a session stores what its command wrote outside the project: in HOME, beside the project,
 * and in overlays of the host's caches. These *kept directories* are never reviewed or merged.
 *
 *   kept/home/, kept/parent/    each a session of its own, with a quota of its own; its upper/ has
 *                               all that was written, as plain files
 *   kept/NAME.points/           that session's project: the mount points and symlinks of the
 *                               present run, which therefore never count as written
 *   kept/home-2/ and so on      the sessions of a command that could not share the first ones
 *   kept/overlays/NAME-HASH/    the files written to one overlay, named after its mount point
 */
#pragma once

#include "session/session.h"

#define KEPT_DIR "kept"
#define KEPT_HOME "home"
#define KEPT_PARENT "parent"
#define KEPT_OVERLAYS "overlays"
#define KEPT_POINTS ".points"

/* Appends the directory of each session under kept/, sorted. */
int kept_list(const struct session *session, struct strvec *dirs);
/* Whether `path` is, or lies in, an entry of `home` whose name starts with a dot. */
bool is_in_dot_dir(const char *path, const char *home);
