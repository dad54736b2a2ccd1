/* The files in a session's directory: creating, syncing and listing them. */
#pragma once

#include "lib/str.h"
#include "session/session.h"

#define MANIFEST_NAME "session.json"
/* See overlay/pin/pin.h. A session can do without the links, as it does in the trash. */
#define PIN_NAME "pin"
#define PIN_LINKS_DIR "pin-links"
#define NOTES_DIR "notes" /* the comments and read marks of `gym review` */

/* Whether it is empty, or has only what a crash leaves of a session that was just being made. */
bool session_dir_is_unused(int dir_fd);
/* Makes an unused directory a session. That is too common to wait for the disk. */
int session_dir_populate(const struct session *session);
/* Makes those of upper/, work/ and bases/ that are missing. */
int session_dir_make_subdirs(const struct session *session);
/* Appends the names in the directory that are the session's. */
int session_dir_list(const struct session *session, struct strvec *parts);
/* Syncs the manifest and the directory itself, which is less than session_sync() does. */
int session_dir_sync(int dir_fd);

/* Replaces the session's stored fields with those in the manifest. Logs its failures. */
int manifest_read(struct session *session);
int manifest_write(const struct session *session, bool durable);
void manifest_free_texts(struct session *session);
/* Copies the settings that a session keeps into it, in memory. Returns whether any changed. */
bool manifest_take_settings(struct session *session, const struct settings *settings);

/*
 * Where a session stores what its command wrote outside the project: in HOME, in the host's caches,
 * and beside the project. These *kept directories* are never reviewed or merged.
 *
 *   kept/home/, kept/parent/    each a session of its own, with a quota of its own; its upper/ has
 *                               all that was written, as plain files
 *   kept/NAME.points/           that session's project: the mount points, symlinks and grafts
 *                               (overlay/graft.h) of the present run, which never count as written
 *   kept/home-2/ and so on      the sessions of a command that could not share the first ones
 */

#define KEPT_DIR "kept"
#define KEPT_HOME "home"
#define KEPT_PARENT "parent"
#define KEPT_POINTS ".points"
/*
 * An entry of HOME's view that no listing shows. It holds the grafts that are mounted elsewhere,
 * each under its absolute path.
 */
#define KEPT_ELSEWHERE ".gym-elsewhere"

static inline bool session_is_kept(const struct session *session)
{
    return starts_with(session->project, session->dir) &&
           strcmp(session->project + strlen(session->dir), KEPT_POINTS) == 0;
}

/* Appends the directory of each session under kept/, sorted. */
int kept_list(const struct session *session, struct strvec *dirs);
/* Whether `path` is, or lies in, an entry of `home` whose name starts with a dot. */
bool is_in_dot_dir(const char *path, const char *home);
